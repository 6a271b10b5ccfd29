"""Bring the backtests up to date with the draft's forecasts and alerts."""

import polars as pl
from prefect import task
from prefect.cache_policies import NO_CACHE

from schemas.settings.model import Model
from schemas.tables.backtests import Backtests, BacktestTallies, RevisedReturns
from schemas.tables.base import SERIES
from schemas.tables.heads import HeadAlerts
from volatility.backtests import update_backtests
from volatility.backtests.revisions import revised_returns
from volatility.formulas.outcomes import as_now_known
from warehouse.snapshots.backtest_inputs import earliest_changes, unscored_forecasts
from warehouse.snapshots.update import Update
from warehouse.writer import Warehouse


@task(cache_policy=NO_CACHE)
def score_forecasts(warehouse: Warehouse, update: Update) -> None:
    """Test anew each series whose forecasts changed in the finished `update`, or its returns."""
    draft = warehouse.draft
    models = [Model.model_validate(own | {"name": n}) for n, own in draft.manifest.models.items()]
    revised = revised_returns(draft.read(HeadAlerts), {m.name: m.returns for m in models})
    changes = earliest_changes(draft, update.earliest, revised)
    draft.replace(RevisedReturns, revised)
    for table in Backtests, BacktestTallies:  # also where nothing is left to score
        update.remove(table, changes.select(SERIES))
    for forecasts, tallies in unscored_forecasts(draft, changes):
        own = revised.filter(pl.col("symbol").is_in(forecasts["symbol"].unique().to_list()))
        tests, tallies = update_backtests(as_now_known(forecasts, own), tallies)
        update.add(
            {Backtests: Backtests.checked(tests), BacktestTallies: BacktestTallies.checked(tallies)}
        )
    update.finish()
