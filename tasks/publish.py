"""Complete the next snapshot, and commit it."""

from datetime import date

import polars as pl
from prefect import task
from prefect.cache_policies import NO_CACHE

from schemas.errors import VolmillError, suggestion
from schemas.run import Run
from schemas.settings.project import Project
from schemas.tables.alerts import PriceAlerts
from schemas.tables.backtests import Backtests, BacktestTallies
from schemas.tables.base import SERIES
from schemas.tables.forecasts import Latest
from schemas.tables.heads import Heads
from volatility.backtests import SCORED_COLUMNS, update_backtests
from volatility.forecasts.freshness import feed_problems, latest_table
from warehouse.invalidation import heads_with_state
from warehouse.snapshots.backtest_inputs import unscored_forecasts
from warehouse.snapshots.heads import newest_alerts
from warehouse.snapshots.update import Update
from warehouse.snapshots.withdrawal import withdraw_model
from warehouse.writer import Warehouse


@task(cache_policy=NO_CACHE)
def score_forecasts(update: Update) -> None:
    """Put the new rows in place of the old ones, and bring their backtests up to date."""
    update.finish()
    update.remove(Backtests, update.earliest.select(SERIES))  # also where none is scored any more
    for inputs in unscored_forecasts(update.draft, update.earliest, SCORED_COLUMNS):
        scored = zip((Backtests, BacktestTallies), update_backtests(*inputs), strict=True)
        update.add({table: table.checked(rows) for table, rows in scored})
    update.finish()


@task(cache_policy=NO_CACHE)
def retire_model(warehouse: Warehouse, model: str, run: Run) -> None:
    """Take a model's rows out of the draft."""
    known = warehouse.draft.manifest.models
    if model not in known:
        raise VolmillError(f'No model "{model}" has published rows.{suggestion(model, known)}')
    withdraw_model(warehouse.draft, model, run)


@task(cache_policy=NO_CACHE)
def check_feed(project: Project, warehouse: Warehouse, due: date) -> list[str]:
    """What is wrong with the prices that were due by a date."""
    symbols, draft = warehouse.store.symbols(due), warehouse.draft
    return feed_problems(project.settings, symbols, draft.read(Heads), due, draft.manifest.tonight)


@task(cache_policy=NO_CACHE)
def publish(project: Project, warehouse: Warehouse, run: Run) -> bool:
    """Make the run's results visible, all tables at once; False if there is nothing new."""
    draft = warehouse.draft
    with run.timing("publish"):
        warehouse.stage_prices()
        heads = heads_with_state(draft)
        dates = (draft.manifest.tonight, heads.select(pl.max("as_of")).item())
        draft.manifest.tonight = max(filter(None, dates), default=None)
        tonight = draft.manifest.tonight or date.min
        symbols, alerts = warehouse.store.symbols(tonight), newest_alerts(draft, heads)
        draft.replace(PriceAlerts, alerts)
        draft.replace(Latest, latest_table(project.settings, heads, symbols, alerts, tonight))
    if draft.changed:
        warehouse.commit(run, project.settings.keep_snapshots_hours)
    return draft.changed
