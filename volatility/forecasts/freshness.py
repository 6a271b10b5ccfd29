"""What the calendar says of the forecasts and of the feed, as of tonight."""

from collections.abc import Sequence
from datetime import date

import polars as pl

from schemas.settings.model import Model
from schemas.settings.top_level import Settings
from schemas.tables.forecasts import Latest
from volatility.batches.planning import covered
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
    as_of = pl.col("as_of")
    rules = [
        (pl.col("last_date").is_null() & as_of.is_null(), "unavailable", "no_prices"),
        (as_of.is_null(), "unavailable", "not_run"),
        (pl.col("status") == "unavailable", "unavailable", None),
        (pl.col("outdated") | (as_of < pl.col("last_date")), "stale", "not_run"),
        (pl.col("missed") > settings.max_sessions_behind, "stale", "no_new_price"),
        (pl.col("alerted") > as_of, "suspect", "non_positive"),  # the only alert with no price
    ]
    statuses = [pl.when(applies).then(pl.lit(status)) for applies, status, _ in rules]
    reasons = [pl.when(applies).then(pl.lit(why) if why else "reason") for applies, _, why in rules]
    return rows.with_columns(
        status=pl.coalesce(*statuses, "status"), reason=pl.coalesce(*reasons, "reason")
    ).select(Latest.polars_schema().names())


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
    named: Sequence[str] = model.symbols or ()
    known = covered(model, symbols)["symbol"]
    names = pl.concat([known, pl.Series("symbol", named, pl.String)]).unique()
    return names.to_frame().with_columns(model=pl.lit(model.name))


def _missed(rows: pl.DataFrame, since: str, until: date) -> pl.Series:
    last_days = rows[since].fill_null(until).clip(upper_bound=until).to_physical().to_numpy()
    weeks = rows["week_mask"].fill_null(WEEKDAYS).to_numpy()
    return pl.Series(missed_sessions(last_days, until, weeks, rows["calendar"].to_list()))
