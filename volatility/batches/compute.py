"""One batch from prices to validated tables. This is all that a worker, near or far, runs."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl

from schemas.tables.alerts import PriceAlerts
from schemas.tables.base import Tables
from schemas.tables.bookkeeping import Heads
from volatility.batches.planning import Batch
from volatility.forecasts.walk_forward import walk_forward
from volatility.price_batch import PriceBatch
from volatility.screening import Context


@dataclass(frozen=True)
class Work:
    """A batch with everything that it needs."""

    batch: Batch
    prices: pl.DataFrame  # whole histories, the regressor's among them
    context: Context
    standing: pl.DataFrame  # symbol, as_of: published and up to date
    head_thresholds: pl.DataFrame  # symbol, since
    run_id: str

    def of(self, symbols: list[str]) -> Self:
        """The share of some of the symbols."""
        spans = self.batch.spans.filter(pl.col("symbol").is_in(symbols))
        needed = pl.col("symbol").cast(pl.String).is_in([*symbols, self.batch.model.x])
        return replace(
            self, batch=replace(self.batch, spans=spans), prices=self.prices.filter(needed)
        )


@dataclass(frozen=True)
class Outcome:
    """The tables that a batch gave, and the errors of the symbols that gave none."""

    tables: list[Tables] = field(default_factory=list)
    errors: dict[str, Exception] = field(default_factory=dict)


def compute_batch(work: Work) -> Outcome:
    """Compute a batch. If a symbol trips a bug, halve the batch until it stands alone."""
    try:
        tables = _compute(work)
    except Exception as error:
        symbols = work.batch.spans["symbol"].unique(maintain_order=True).to_list()
        if len(symbols) == 1:
            return Outcome(errors={symbols[0]: error})
        half = len(symbols) // 2
        left, right = compute_batch(work.of(symbols[:half])), compute_batch(work.of(symbols[half:]))
        return Outcome(left.tables + right.tables, left.errors | right.errors)
    return Outcome([tables] if tables else [])


def _compute(work: Work) -> Tables:
    model, market = work.batch.model, PriceBatch(work.prices, work.context)
    rows = market.rows_between(work.batch.spans)
    keys = market.keys(rows, model.name).with_columns(row=pl.Series(rows))
    unpublished = keys.join(work.standing, on=["symbol", "as_of"], how="anti")["row"].to_numpy()
    newest = keys.unique("symbol", keep="last").join(work.head_thresholds, on="symbol")
    redone = (pl.col("as_of") == pl.col("since")) & pl.col("row").is_in(unpublished)
    heads = newest.filter((pl.col("as_of") > pl.col("since")) | redone)
    head_rows = np.sort(heads["row"].to_numpy())
    due = np.union1d(unpublished, head_rows)
    if not len(due):
        return {}
    tables = walk_forward(model, market, due, head_rows, work.run_id)
    for table in tables.keys() - {Heads}:  # heads and alerts are checked whole, as they are stored
        table.checked(tables[table])
    if heads.height:
        alerts = market.screen.alerts(head_rows)
        tables[PriceAlerts] = alerts.join(heads.select("symbol", "as_of"), on="symbol")
    return tables
