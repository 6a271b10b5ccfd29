"""How far the forecasts and the price feed lag behind tonight's session."""

from datetime import date

import polars as pl

from schemas.settings.model import Model
from schemas.settings.top_level import Settings
from schemas.tables.forecasts import Latest
from volatility.batches.planning import covered
from volatility.forecasts.status import status_tonight
from volatility.sessions import WEEKDAYS, missed_sessions


def latest_table(
    settings: Settings,
    heads: pl.DataFrame,
    symbols: pl.DataFrame,
    alerts: pl.DataFrame,
    tonight: date,
) -> pl.DataFrame:
    """A row for every configured series; `symbols` has each one's `last_date` up to tonight."""
    rows = (
        pl.concat(_series(model, symbols) for model in settings.models)
        .join(symbols.select("symbol", "last_date", "calendar"), on="symbol", how="left")
        .join(heads.drop("calendar"), on=["symbol", "model"], how="left")
    )
    open_alerts = alerts.filter(~pl.col("settled"), pl.col("date") <= tonight)
    newest_alert = open_alerts.group_by("symbol").agg(alerted=pl.max("date"))
    rows = rows.join(newest_alert, on="symbol", how="left")
    rows = rows.with_columns(missed=_missed(rows, "as_of", tonight))
    status = status_tonight(settings.max_sessions_behind)
    return rows.with_columns(status).select(Latest.polars_schema().names())


def feed_problems(
    settings: Settings, symbols: pl.DataFrame, heads: pl.DataFrame, due: date, last_run: date | None
) -> list[str]:
    """Why the prices that were due by a date cannot be trusted to have arrived.

    A day on which all symbols with no exchange calendar are silent passes for their holiday.
    """
    weeks = heads.group_by("symbol").agg(pl.col("week_mask").sort_by("as_of").last())
    feed = symbols.drop_nulls("last_date").join(weeks, on="symbol", how="left").sort("symbol")
    if feed.is_empty():
        return [f"No price is dated {due} or earlier."]
    feed = feed.with_columns(
        missed=_missed(feed, "last_date", due),
        active=_missed(feed, "last_date", min(last_run or due, due))
        <= settings.max_sessions_behind,
    )
    fewest, newest = feed.select(pl.min("missed"), pl.max("last_date")).row(0)
    if fewest > settings.max_sessions_behind:
        return [
            f"The feed is {fewest} sessions behind: its newest price is of {newest}, not {due}."
        ]
    holidays = (
        pl.when(pl.col("calendar").is_null())
        .then(pl.min("missed").over("calendar", "week_mask"))
        .otherwise(0)
    )
    active = feed.filter("active")
    silent = active.filter(
        pl.col("missed") > holidays.clip(upper_bound=settings.max_sessions_behind)
    )
    if silent.height <= settings.max_missing_share * active.height:
        return []
    examples = ", ".join(silent["symbol"].head(5))
    return [
        f"{silent.height} of {active.height} active symbols got no new price, such as {examples}. "
        "If their market was closed, give its source a `calendar`."
    ]


def _series(model: Model, symbols: pl.DataFrame) -> pl.DataFrame:
    """A symbol that a model names is listed even if no price of it ever came."""
    named = pl.Series("symbol", model.symbols or (), pl.String)
    names = pl.concat([covered(model, symbols)["symbol"], named]).unique()
    return names.to_frame().with_columns(model=pl.lit(model.name))


def _missed(rows: pl.DataFrame, since: str, until: date) -> pl.Series:
    last_days = rows[since].fill_null(until).clip(upper_bound=until).to_physical().to_numpy()
    weeks = rows["week_mask"].fill_null(WEEKDAYS).to_numpy()
    return pl.Series(missed_sessions(last_days, until, weeks, rows["calendar"].to_list()))
