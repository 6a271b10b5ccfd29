"""One batch from prices to validated tables. This is all that a worker, near or far, runs."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl

from schemas.tables.base import Tables
from schemas.tables.forecasts import Forecasts
from schemas.tables.heads import HeadAlerts, Heads
from volatility.batches.heads import head_rows
from volatility.batches.planning import Batch
from volatility.fingerprints import fingerprints
from volatility.forecasts.walk_forward import walk_forward
from volatility.price_batch import PriceBatch
from volatility.screening import Context


@dataclass(frozen=True)
class BatchInputs:
    """A batch with everything that it needs."""

    batch: Batch
    prices: pl.DataFrame  # whole histories, the regressor's among them
    context: Context
    up_to_date: pl.DataFrame  # symbol, as_of: published rows that need no computing
    head_thresholds: pl.DataFrame  # symbol, since
    run_id: str

    def of(self, symbols: list[str]) -> Self:
        """The share of some of the symbols."""
        spans = self.batch.spans.filter(pl.col("symbol").is_in(symbols))
        needed = pl.col("symbol").cast(pl.String).is_in([*symbols, *self.batch.model.other_symbols])
        return replace(
            self, batch=replace(self.batch, spans=spans), prices=self.prices.filter(needed)
        )


@dataclass(frozen=True)
class BatchResult:
    """The tables that a batch gave, and the errors of the symbols that gave none."""

    tables: list[Tables] = field(default_factory=list)
    errors: dict[str, Exception] = field(default_factory=dict)


def compute_batch(inputs: BatchInputs) -> BatchResult:
    """Compute a batch. If a symbol trips a bug, halve the batch until it stands alone."""
    try:
        tables = _compute(inputs)
    except Exception as error:
        symbols = inputs.batch.spans["symbol"].unique(maintain_order=True).to_list()
        if len(symbols) == 1:
            return BatchResult(errors={symbols[0]: error})
        half = len(symbols) // 2
        left, right = (
            compute_batch(inputs.of(symbols[:half])),
            compute_batch(inputs.of(symbols[half:])),
        )
        return BatchResult(left.tables + right.tables, left.errors | right.errors)
    return BatchResult([tables] if tables else [])


def _compute(inputs: BatchInputs) -> Tables:
    model, prices = inputs.batch.model, PriceBatch(inputs.prices, inputs.context)
    rows = prices.rows_between(inputs.batch.spans)
    keys = prices.keys(rows, model.name).with_columns(row=pl.Series(rows))
    unpublished = keys.join(inputs.up_to_date, on=["symbol", "as_of"], how="anti")["row"].to_numpy()
    heads = head_rows(keys, inputs.head_thresholds, unpublished)
    due = np.union1d(unpublished, heads)
    if not len(due):
        return {}
    tables = walk_forward(model, prices, due, heads, inputs.run_id)
    stamps = fingerprints(model, prices.screen.histories, inputs.context, due)
    tables[Forecasts] = tables[Forecasts].with_columns(stamps)
    if len(heads):
        tables[Heads] = tables[Heads].with_columns(stamps.gather(due.searchsorted(heads)))
        tables[HeadAlerts] = prices.screen.alerts(heads).with_columns(model=pl.lit(model.name))
    return {table: table.checked(rows) for table, rows in tables.items()}
