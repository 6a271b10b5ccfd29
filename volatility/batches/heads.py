"""Which computed row becomes its series' head: the newest, unless a later one is published."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import polars as pl

from volatility.arrays import Ints
from volatility.batches.planning import Batch


def head_thresholds(batches: Sequence[Batch], heads: pl.DataFrame) -> list[pl.DataFrame]:
    """For each batch: its `symbol`s whose newest row becomes the head if it is `since` or later.

    Of batches that are published together, only the one with a series' last span may move its head.
    """
    if not batches:
        return []
    spans = pl.concat(
        batch.spans.with_columns(model=pl.lit(batch.model.name), batch=index)
        for index, batch in enumerate(batches)
    )
    leading = (
        spans.unique(["symbol", "model"], keep="last")
        .join(heads, on=["symbol", "model"], how="left")
        .select("batch", "symbol", since=pl.col("as_of").fill_null(date.min))
    )
    return [leading.filter(batch=index).drop("batch") for index in range(len(batches))]


def head_rows(keys: pl.DataFrame, thresholds: pl.DataFrame, unpublished: Ints) -> Ints:
    """Of a batch's ascending `symbol`, `as_of` and `row`, the rows that become heads."""
    newest = keys.unique("symbol", keep="last").join(thresholds, on="symbol")
    redone = (pl.col("as_of") == pl.col("since")) & pl.col("row").is_in(unpublished)
    return np.sort(newest.filter((pl.col("as_of") > pl.col("since")) | redone)["row"].to_numpy())
