"""Taking published rows back. Their forecasts stay on record as superseded ones."""

import polars as pl

from schemas.run import Run
from schemas.tables.alerts import PriceAlerts
from schemas.tables.backtests import Backtests, BacktestTallies
from schemas.tables.bookkeeping import Heads, Outdated
from schemas.tables.fits import ConditionalVolatility
from schemas.tables.forecasts import Forecasts
from warehouse.invalidation import ROW, SERIES
from warehouse.snapshots.draft import Draft
from warehouse.snapshots.update import FIT_TABLES, supersede


def withdraw_rows(draft: Draft, keys: pl.DataFrame, run: Run) -> None:
    """Remove some dates of some series. The next run gives them new heads and backtests."""
    if keys.is_empty():
        return
    supersede(draft, draft.lookup(Forecasts, keys), run)
    for table in (Forecasts, *FIT_TABLES, Outdated):
        draft.delete(table, keys)
    beheaded = draft.read(Heads).join(keys, on=ROW, how="semi").select(SERIES)
    draft.delete(ConditionalVolatility, beheaded)
    for scores in (Backtests, BacktestTallies):
        draft.delete(scores, keys.select(SERIES))
    for small, by in (Heads, SERIES), (PriceAlerts, ["symbol"]):
        draft.replace(small, draft.read(small).join(beheaded, on=by, how="anti"))


def withdraw_model(draft: Draft, model: str, run: Run) -> None:
    """Remove all of a model's rows, so that its name is free."""
    own = pl.col("model") == model
    for forecasts in draft.extract(Forecasts, own):
        supersede(draft, forecasts, run)
    for table in (*FIT_TABLES, ConditionalVolatility, Backtests, BacktestTallies, Heads, Outdated):
        for _ in draft.extract(table, own):
            pass
    del draft.manifest.models[model]
