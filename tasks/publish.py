"""Complete the next snapshot, and commit it."""

from collections.abc import Collection
from datetime import UTC, date, datetime

import polars as pl
from prefect import task
from prefect.cache_policies import NO_CACHE

from schemas.decisions import Amendments
from schemas.errors import RunFailedError
from schemas.settings.project import Project
from schemas.tables.alerts import PriceAlerts
from schemas.tables.forecasts import Latest, LatestHistory
from schemas.tables.heads import Heads
from schemas.tables.symbol_sources import SymbolSources
from volatility.forecasts.freshness import feed_problems, latest_table
from warehouse.snapshots.heads import as_history, heads_with_state, newest_alerts
from warehouse.writer import Warehouse


@task(cache_policy=NO_CACHE)
def check_feed(
    project: Project,
    warehouse: Warehouse,
    amendments: Amendments,
    due: date,
    still_trading: Collection[str],
) -> None:
    """Fail if too few of the prices that were due by a date have come."""
    symbol, draft = pl.col("symbol"), warehouse.draft
    symbols = warehouse.store.symbols(due).remove(symbol.is_in(list(amendments.delisted)))
    symbols = symbols.with_columns(still_trading=symbol.is_in(list(still_trading)))
    heads, tonight = draft.read(Heads), draft.manifest.tonight
    if problems := feed_problems(project.settings, symbols, heads, due, tonight):
        raise RunFailedError("\n".join(problems))


@task(cache_policy=NO_CACHE)
def derive_tables(project: Project, warehouse: Warehouse, amendments: Amendments) -> None:
    """Bring `prices`, `price_alerts` and `latest` up to date."""
    draft, manifest = warehouse.draft, warehouse.draft.manifest
    warehouse.stage_prices()
    heads = heads_with_state(draft)
    dates = (manifest.due, heads.select(pl.max("as_of")).item())
    manifest.tonight = max(filter(None, dates), default=None)
    tonight, alerts = manifest.tonight or date.min, newest_alerts(draft, heads)
    priced = warehouse.store.symbols().select("symbol", priced=pl.col("n_prices") > 0)
    symbols = warehouse.store.symbols(tonight).join(priced, on="symbol")
    draft.replace(PriceAlerts, alerts)
    draft.replace(SymbolSources, symbols)
    draft.replace(
        Latest, latest_table(project.settings, heads, symbols, alerts, tonight, amendments.delisted)
    )


@task(cache_policy=NO_CACHE)
def publish(project: Project, warehouse: Warehouse) -> None:
    """Make the run's results visible, all tables at once."""
    draft, run = warehouse.draft, warehouse.update.run
    if run.status != "partial":
        draft.append(LatestHistory, as_history(draft.read(Latest), run.run_id, datetime.now(UTC)))
    warehouse.commit(run, project.settings.keep_snapshots_hours)
