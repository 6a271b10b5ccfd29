"""Decide what a run must compute."""

from collections.abc import Sequence
from datetime import date

import polars as pl
from joblib import cpu_count
from prefect import task
from prefect.cache_policies import NO_CACHE

from schemas.errors import VolmillError
from schemas.settings.model import Model
from schemas.tables.base import ROW
from schemas.tables.bookkeeping import Coverage
from volatility.batches.coverage import merge_spans, overlap
from volatility.batches.planning import (
    Batch,
    backfill_spans,
    covered,
    cut,
    due_spans,
    nightly_spans,
)
from warehouse.queries.results import require_known
from warehouse.snapshots.coverage import due_rows
from warehouse.snapshots.definitions import defined_models
from warehouse.snapshots.heads import head_dates
from warehouse.writer import Warehouse


def newest_price_date(warehouse: Warehouse) -> date:
    """The date of the newest stored price."""
    newest: date | None = warehouse.store.symbols().select(pl.max("last_date")).item()
    if newest is None:
        raise VolmillError(
            "There are no prices to work on. Name a file, as in `volmill run prices.csv`, or add "
            "[[sources]] to volmill.toml. `volmill inspect FILE` shows how a file is read."
        )
    return newest


@task(cache_policy=NO_CACHE)
def plan_night(warehouse: Warehouse, models: Sequence[Model], as_of: date) -> list[Batch]:
    """The sessions that each series has missed, and the forecasts that are due again."""
    draft, symbols = warehouse.draft, warehouse.store.symbols(as_of)
    coverage, due = draft.read(Coverage), due_rows(draft)
    later_heads = due.filter(pl.col("as_of") > as_of).join(head_dates(draft), on=ROW)
    due = pl.concat([due.filter(pl.col("as_of") <= as_of), later_heads])
    batches = []
    for model in models:
        again = due_spans(covered(model, due.filter(model=model.name)), coverage)
        spans = merge_spans(pl.concat([again, nightly_spans(model, symbols, coverage)]))
        batches += cut(model, spans, symbols, cpu_count())
    return batches


@task(cache_policy=NO_CACHE)
def plan_due(warehouse: Warehouse) -> list[Batch]:
    """The forecasts that are due again, of every model that has rows."""
    spans = due_spans(due_rows(warehouse.draft), warehouse.draft.read(Coverage))
    return [
        batch
        for name, model in defined_models(warehouse.draft).items()
        for batch in cut(model, spans.filter(model=name), warehouse.store.symbols(), cpu_count())
    ]


@task(cache_policy=NO_CACHE)
def plan_range(
    warehouse: Warehouse,
    models: Sequence[Model],
    wanted: Sequence[str],
    start: date,
    end: date,
    published: bool,
) -> list[Batch]:
    """The sessions of a backfill."""
    symbols, coverage = warehouse.store.symbols(), warehouse.draft.read(Coverage)
    require_known(wanted, symbols["symbol"])
    chosen = symbols.filter(pl.col("symbol").is_in(wanted)) if wanted else symbols
    batches = []
    for model in models:
        spans = backfill_spans(model, chosen, coverage, start, end)
        if published:
            spans = overlap(spans, coverage.filter(model=model.name))
        batches += cut(model, spans, symbols, cpu_count())
    if models and not batches:
        raise VolmillError(
            f"These symbols and models have no price from {start} to {end}. "
            f"The newest stored price is of {newest_price_date(warehouse)}."
        )
    return batches
