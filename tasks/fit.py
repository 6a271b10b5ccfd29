"""Fit batches. Workers get frames and return frames: they never open the warehouse."""

from dataclasses import replace

import polars as pl
from prefect import task
from prefect.cache_policies import NO_CACHE

from volatility.batches.compute import BatchInputs, BatchResult, compute_batch
from volatility.batches.planning import Batch
from volatility.screening import Context
from warehouse.invalidation import up_to_date_rows
from warehouse.writer import Warehouse


class Loader:
    """Reads what each batch needs from the warehouse."""

    def __init__(
        self, warehouse: Warehouse, context: Context, run_id: str, recompute: bool
    ) -> None:
        self.warehouse, self.context = warehouse, context
        self.run_id, self.recompute = run_id, recompute
        calendars = warehouse.store.symbols().select("symbol", "calendar").drop_nulls()
        self.calendars: dict[str, str] = dict(calendars.iter_rows())

    def load(self, batch: Batch, head_thresholds: pl.DataFrame) -> BatchInputs:
        """A batch with its prices, and without the rows that are published already."""
        store = self.warehouse.store
        symbols = sorted({*batch.spans["symbol"], *batch.model.other_symbols})
        context = replace(
            self.context,
            non_positive=store.non_positive(symbols),
            calendars={name: self.calendars[name] for name in symbols if name in self.calendars},
        )
        published = up_to_date_rows(self.warehouse.draft, batch.model.name, batch.spans)
        return BatchInputs(
            batch=batch,
            prices=store.read(symbols, batch.spans.select(pl.max("last")).item()),
            context=context,
            up_to_date=published.clear() if self.recompute else published,
            head_thresholds=head_thresholds,
            run_id=self.run_id,
        )


@task(cache_policy=NO_CACHE, persist_result=False)
def fit_batch(inputs: BatchInputs) -> BatchResult:
    """Screen, fit, forecast and validate one batch."""
    return compute_batch(inputs)
