"""Bring the backtests up to date with the draft's forecasts and alerts."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import polars as pl
from joblib import cpu_count
from prefect import task
from prefect.cache_policies import NO_CACHE

from schemas.settings.model import Model
from schemas.tables.backtests import Backtests, BacktestTallies, RevisedReturns
from schemas.tables.base import SERIES, Tables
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
    with ThreadPoolExecutor(cpu_count()) as threads:
        for tables in threads.map(partial(_test, revised), unscored_forecasts(draft, changes)):
            update.add(tables)
    update.finish()


def _test(revised: pl.DataFrame, unscored: tuple[pl.LazyFrame, pl.DataFrame]) -> Tables:
    forecasts = unscored[0].collect()
    own = revised.filter(pl.col("symbol").is_in(forecasts["symbol"].unique().to_list()))
    tests, tallies = update_backtests(as_now_known(forecasts, own), unscored[1])
    return {Backtests: Backtests.checked(tests), BacktestTallies: BacktestTallies.checked(tallies)}
