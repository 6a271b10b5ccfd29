"""The real panels that the ensemble is trained and judged on, split in two by symbol.

DIR holds each as a Parquet file of symbol, date and close, with adj_close, high, low and volume
where there are any. nse_actions.csv has the symbol and date of each split in nse_raw.
"""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from schemas.settings.model import Model
from schemas.tables.forecasts import Forecasts
from volatility.forecasts.walk_forward import walk_forward
from volatility.price_batch import PriceBatch
from volatility.screening import Context

INDEX = "~index"
_BATCH = 20  # symbols
_LARGEST_MOVE = 0.25  # that a stock brings to the index; larger ones are mostly errors


def is_held_out(symbol: str) -> bool:
    return hashlib.sha256(symbol.encode()).digest()[0] % 2 == 1


def read_half(folder: Path, name: str, *, held_out: bool) -> tuple[pl.DataFrame, Context]:
    prices = pl.read_parquet(folder / f"{name}.parquet").filter(pl.col("close") > 0)
    symbols = [symbol for symbol in prices["symbol"].unique() if is_held_out(symbol) == held_out]
    context = Context()
    if name == "nse_raw":
        splits = pl.read_csv(folder / "nse_actions.csv", try_parse_dates=True)
        context = Context(decisions=splits.select("symbol", "date", decision=pl.lit("exclude")))
    return prices.filter(pl.col("symbol").is_in(symbols)).sort("symbol", "date"), context


def index_for(folder: Path, name: str, *, held_out: bool) -> pl.DataFrame:
    """The panels have no index, so the mean log return stands in: the S&P's, for all US stocks."""
    prices = read_half(folder, "sp500" if name == "us_all_caps" else name, held_out=held_out)[0]
    price = pl.col("adj_close" if "adj_close" in prices.columns else "close")
    moves = prices.select("date", move=price.log().diff().over("symbol"))
    daily = (
        moves.filter(pl.col("move").abs() < _LARGEST_MOVE)
        .group_by("date")
        .agg(pl.mean("move"))
        .sort("date")
    )
    return daily.select("date", symbol=pl.lit(INDEX), close=pl.col("move").cum_sum().exp())


def batches(prices: pl.DataFrame, context: Context, index: pl.DataFrame) -> Iterator[PriceBatch]:
    """A few symbols at a time, each time with the index as the last."""
    histories = prices.partition_by("symbol", maintain_order=True)
    for first in range(0, len(histories), _BATCH):
        yield PriceBatch(
            pl.concat([*histories[first : first + _BATCH], index], how="diagonal"), context
        )


def all_forecasts(model: Model, batch: PriceBatch) -> pl.DataFrame:
    """A forecast for each row of the batch but the index's, in order."""
    rows = np.arange(batch.rows_of(INDEX).start)
    return walk_forward(model, batch, rows, rows[:0], "benchmark")[Forecasts]


def realised_variance(first: int, last: int, *, settled: bool = False) -> pl.Expr:
    """The sum of squared returns over sessions `first` to `last` after each forecast.

    It is null if over a twentieth are missing, which for `settled` includes those in doubt.
    """
    known = (pl.col("status") != "suspect") | (not settled)
    unbroken = pl.col("previous_date") == pl.col("as_of").shift()
    square = pl.when(known & unbroken).then(pl.col("daily_return") ** 2)
    sessions = last - first + 1
    return (
        square.rolling_sum(sessions, min_samples=sessions - sessions // 20)
        .shift(-last)
        .over("symbol")
    )
