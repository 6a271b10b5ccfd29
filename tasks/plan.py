"""Decide what a run must compute."""

from collections.abc import Sequence
from datetime import date

import polars as pl
from prefect import task
from prefect.cache_policies import NO_CACHE

from schemas.errors import VolmillError
from schemas.run import Run
from schemas.settings.model import Model
from schemas.settings.project import Project
from sources.side_files.corporate_actions import read_corporate_actions
from sources.side_files.decisions import read_decisions
from volatility.batches.planning import Batch, backfill_spans, covered, cut, nightly_spans
from volatility.screening import Context
from volatility.sessions import check_calendar
from warehouse import invalidation
from warehouse.queries.results import require_known
from warehouse.snapshots.withdrawal import withdraw_dates
from warehouse.writer import Warehouse


def read_context(project: Project) -> Context:
    """The user's decisions and corporate actions."""
    for source in project.settings.sources:
        if source.calendar is not None:
            check_calendar(source.calendar)
    decisions = read_decisions(project.decisions_path)
    if project.settings.corporate_actions is None:
        return Context(decisions)
    actions = read_corporate_actions(project.folder / project.settings.corporate_actions)
    return Context(decisions, actions)


@task(cache_policy=NO_CACHE)
def note_changes(project: Project, warehouse: Warehouse, context: Context, run: Run) -> None:
    """Mark the published forecasts that new prices, decisions or settings have outdated."""
    entry = pl.struct(pl.exclude("symbol", "date")).struct.json_encode()
    adjustments = pl.concat(
        facts.select("symbol", "date", entry=entry)
        for facts in (context.decisions, context.corporate_actions)
    )
    orphans = invalidation.note_changes(warehouse, project.settings.models, adjustments)
    withdraw_dates(warehouse.draft, orphans, run)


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
def plan_night(project: Project, warehouse: Warehouse, as_of: date) -> list[Batch]:
    """The sessions that each series has missed."""
    symbols, heads = warehouse.store.symbols(as_of), invalidation.heads_with_state(warehouse.draft)
    batches = []
    for model in project.settings.models:
        own = heads.filter(model=model.name).select("symbol", "as_of", "outdated")
        batches += cut(model, nightly_spans(covered(model, symbols), own), symbols)
    return batches


@task(cache_policy=NO_CACHE)
def plan_range(
    warehouse: Warehouse, models: Sequence[Model], wanted: Sequence[str], start: date, end: date
) -> list[Batch]:
    """The sessions of a backfill."""
    symbols = warehouse.store.symbols(end)
    require_known(wanted, symbols["symbol"])
    chosen = symbols.filter(pl.col("symbol").is_in(wanted)) if wanted else symbols
    batches = []
    for model in models:
        batches += cut(model, backfill_spans(covered(model, chosen), start), symbols)
    if not batches:
        raise VolmillError(
            f"These symbols and models have no price from {start} to {end}. "
            f"The newest stored price is of {newest_price_date(warehouse)}."
        )
    return batches
