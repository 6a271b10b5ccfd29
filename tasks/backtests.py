"""Bring the backtests up to date with the draft's forecasts."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from schemas.tables.backtests import Backtests, BacktestTallies
from schemas.tables.base import SERIES
from volatility.backtests import SCORED_COLUMNS, update_backtests
from warehouse.snapshots.backtest_inputs import unscored_forecasts
from warehouse.snapshots.update import Update
from warehouse.writer import Warehouse


@task(cache_policy=NO_CACHE)
def score_forecasts(warehouse: Warehouse, update: Update) -> None:
    """Test anew each series whose forecasts changed in the finished `update`."""
    for table in Backtests, BacktestTallies:  # also where nothing is left to score
        update.remove(table, update.earliest.select(SERIES))
    for inputs in unscored_forecasts(warehouse.draft, update.earliest, SCORED_COLUMNS):
        scored = zip((Backtests, BacktestTallies), update_backtests(*inputs), strict=True)
        update.add({table: table.checked(rows) for table, rows in scored})
    update.finish()
