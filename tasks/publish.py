"""Complete the next snapshot, and commit it."""

from datetime import date

import polars as pl
from prefect import task
from prefect.cache_policies import NO_CACHE

from schemas.run import Run
from schemas.settings.project import Project
from schemas.tables.alerts import PriceAlerts
from schemas.tables.bookkeeping import Adjustments, Heads
from schemas.tables.forecasts import Latest
from volatility.backtests import SCORED_COLUMNS, update_backtests
from volatility.forecasts.freshness import feed_problems, latest_table
from warehouse.invalidation import heads_with_state, note_changes
from warehouse.snapshots.update import Update
from warehouse.snapshots.withdrawal import withdraw_model, withdraw_rows
from warehouse.writer import Warehouse


@task(cache_policy=NO_CACHE)
def score_forecasts(revision: Update) -> None:
    """Settle the new rows among the old ones, and bring their backtests up to date."""
    revision.finish()
    unscored = revision.unscored(list(SCORED_COLUMNS))
    revision.set_backtests(update_backtests(*inputs) for inputs in unscored)


@task(cache_policy=NO_CACHE)
def withdraw(warehouse: Warehouse, model: str, run: Run) -> None:
    """Take a model's rows out of the draft."""
    # A killed run may have stored prices that this snapshot is about to publish.
    orphans = note_changes(warehouse, [], warehouse.draft.read(Adjustments))
    withdraw_rows(warehouse.draft, orphans, run)
    withdraw_model(warehouse.draft, model, run)


@task(cache_policy=NO_CACHE)
def check_feed(project: Project, warehouse: Warehouse, due: date) -> list[str]:
    """What is wrong with the prices that were due by a date."""
    symbols, draft = warehouse.store.symbols(due), warehouse.draft
    return feed_problems(project.settings, symbols, draft.read(Heads), due, draft.manifest.tonight)


@task(cache_policy=NO_CACHE)
def publish(project: Project, warehouse: Warehouse, run: Run, as_of: date | None) -> bool:
    """Make the run's results visible, all tables at once; False if there is nothing new."""
    draft = warehouse.draft
    with run.timing("publish"):
        warehouse.stage_prices()
        heads = heads_with_state(draft)
        dates = (as_of, draft.manifest.tonight, heads.select(pl.max("as_of")).item())
        draft.manifest.tonight = max(filter(None, dates), default=None)
        tonight = draft.manifest.tonight or date.min
        symbols, alerts = warehouse.store.symbols(tonight), draft.read(PriceAlerts)
        draft.replace(Latest, latest_table(project.settings, heads, symbols, alerts, tonight))
    if draft.changed:
        warehouse.commit(run, project.settings.keep_snapshots_hours)
    return draft.changed
