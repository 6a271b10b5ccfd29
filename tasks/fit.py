"""Fit batches. Workers get frames and return frames: they never open the warehouse."""

from dataclasses import replace

import polars as pl
from prefect import task
from prefect.cache_policies import NO_CACHE

from reports.text.formatting import some_of
from schemas.errors import VolmillError
from schemas.tables.bookkeeping import Coverage
from schemas.tables.heads import Heads
from tasks.failures import PartialFailureError
from volatility.batches.compute import BatchInputs, BatchResult, compute_batch
from volatility.batches.planning import Batch
from volatility.screening import Context
from warehouse.snapshots.coverage import extend_coverage, up_to_date_rows
from warehouse.snapshots.heads import as_published
from warehouse.writer import Warehouse


def load_batch(
    warehouse: Warehouse, batch: Batch, context: Context, thresholds: pl.DataFrame, recompute: bool
) -> BatchInputs:
    """A batch with its prices, and the rows that it need not compute."""
    symbols = sorted({*batch.spans["symbol"], *batch.model.other_symbols})
    published = up_to_date_rows(warehouse.draft, batch.model.name, batch.spans)
    calendars = {name: context.calendars[name] for name in symbols if name in context.calendars}
    return BatchInputs(
        batch=batch,
        prices=warehouse.store.read(symbols, batch.spans.select(pl.max("last")).item()),
        context=replace(context, calendars=calendars),
        up_to_date=published.clear() if recompute else published,
        head_thresholds=thresholds,
        run_id=warehouse.update.run.run_id,
    )


@task(cache_policy=NO_CACHE, persist_result=False)
def fit_batch(inputs: BatchInputs) -> BatchResult:
    """Screen, fit, forecast and validate one batch."""
    result = compute_batch(inputs)
    if result.errors:
        raise PartialFailureError(describe_errors(inputs.batch, result), result)
    return result


def describe_errors(batch: Batch, result: BatchResult) -> str:
    """Which of a batch's symbols failed, and the first cause."""
    error = next(iter(result.errors.values()))
    cause = error if isinstance(error, VolmillError) else repr(error)
    return f"{batch.model.name} failed for {some_of(list(result.errors))}: {cause}"


class Staged:
    """Batches on their way into the draft."""

    def __init__(self, warehouse: Warehouse) -> None:
        self._draft, self._update = warehouse.draft, warehouse.update
        self._covered = [Coverage.no_rows()]
        self._heads: list[pl.DataFrame] = []  # a row a series, so they can wait for one lookup

    def add(self, batch: Batch, result: BatchResult) -> None:
        """Stage a batch's tables."""
        for tables in result.tables:
            if Heads in tables:
                self._heads.append(tables[Heads].select(Heads.polars_schema().names()))
                tables[Heads] = Heads.no_rows()
            self._update.add(tables)
        done = batch.spans.filter(~pl.col("symbol").is_in(list(result.errors)))
        self._covered.append(done.with_columns(model=pl.lit(batch.model.name)))

    def finish(self) -> None:
        """Let the batches' rows take the place of the published ones."""
        if self._heads:
            self._update.add({Heads: as_published(self._draft, pl.concat(self._heads))})
        self._update.finish()
        extend_coverage(self._draft, pl.concat(self._covered, how="diagonal"))
