"""How far the forecasts and the price feed lag behind tonight's session."""

from collections.abc import Collection
from datetime import date

import polars as pl

from schemas.settings.model import Model
from schemas.settings.top_level import Settings
from schemas.status import DELISTED_AFTER
from schemas.tables.forecasts import Latest
from volatility.batches.planning import covered
from volatility.forecasts.status import status_tonight
from volatility.sessions import WEEKDAYS, missed_sessions

_MARKET = ("source", "calendar")
# The ending of a Yahoo symbol names its market, as in VOD.L, CL=F and EURUSD=X.
_YAHOO_MARKET = pl.when(source="Yahoo").then(pl.col("symbol").str.extract(r"([.=][A-Z]+)$"))


def latest_table(
    settings: Settings,
    heads: pl.DataFrame,
    symbols: pl.DataFrame,
    alerts: pl.DataFrame,
    tonight: date,
    delisted: Collection[str],
) -> pl.DataFrame:
    """A row for every configured series; `symbols` has each one's `last_date` up to tonight."""
    rows = (
        pl.concat(_series(model, symbols) for model in settings.models)
        .join(symbols.drop("first_date"), on="symbol", how="left")
        .join(heads.drop("calendar"), on=["symbol", "model"], how="left")
    )
    open_alerts = alerts.filter(~pl.col("settled"), pl.col("date") <= tonight)
    newest_alert = open_alerts.group_by("symbol").agg(alerted=pl.max("date"))
    rows = rows.join(newest_alert, on="symbol", how="left")
    allowed = _own_lag(settings).fill_null(settings.max_sessions_behind)
    rows = rows.with_columns(
        missed=_missed(rows, "as_of", tonight),
        allowed=allowed,
        delisted=pl.col("symbol").is_in(list(delisted)),
    )
    return rows.with_columns(status_tonight()).select(Latest.polars_schema().names())


def feed_problems(
    settings: Settings, symbols: pl.DataFrame, heads: pl.DataFrame, due: date, last_run: date | None
) -> list[str]:
    """Why the prices that were due by a date cannot be trusted to have arrived.

    A day on which a source with no calendar is wholly silent passes for its market's holiday.
    """
    weeks = heads.group_by("symbol").agg(pl.col("week_mask").sort_by("as_of").last())
    feed = symbols.drop_nulls("last_date").join(weeks, on="symbol", how="left").sort("symbol")
    if feed.is_empty():
        return [f"No price is dated {due} or earlier."] if symbols.height else []
    own_lag, usual = _own_lag(settings), settings.max_sessions_behind
    allowed, has_calendar = own_lag.fill_null(usual), pl.col("calendar").is_not_null()
    feed = feed.with_columns(
        missed=(_missed(feed, "last_date", due) - feed["still_trading"]).clip(0),
        active=_missed(feed, "last_date", min(last_run or due, due)) <= allowed,
    )
    if feed.select((pl.col("missed") > allowed).all()).item():
        fewest, newest = feed.select(pl.min("missed"), pl.max("last_date")).row(0)
        names = ", ".join(feed["source"].drop_nulls().unique().sort().head(5))
        return [
            f"The feed{f' ({names})' * bool(names)} is {fewest} sessions behind: "
            f"its newest price is of {newest}, not {due}."
        ]

    fewest_missed = pl.min("missed").over(_MARKET)
    configured = pl.col("source").is_in([source.label for source in settings.sources])
    # With no calendar to say that it should trade, a source that ended long ago is history.
    expected = has_calendar | (pl.max("last_date").over(_MARKET) >= due - DELISTED_AFTER)
    lag = own_lag.fill_null(pl.when(has_calendar).then(0).otherwise(usual))
    feed = feed.with_columns(late=(configured & expected & (fewest_missed > lag)).fill_null(False))
    late = feed.filter("late").group_by(_MARKET).agg(pl.max("last_date"), pl.min("missed"))
    problems = [
        f"{source} has no price for {due}: its newest is of {newest}, {missed} "
        f"session{'s' * (missed > 1)}{f' of {calendar}' * bool(calendar)} behind. "
        "Check the source; if it is published with a delay, set its max_sessions_behind."
        for source, calendar, newest, missed in late.sort(_MARKET).iter_rows()
    ]

    holidays = pl.min("missed").over(*_MARKET, "week_mask", _YAHOO_MARKET).clip(upper_bound=usual)
    excused = own_lag.fill_null(pl.when(has_calendar).then(0).otherwise(holidays))
    active = feed.filter("active", ~pl.col("late"))
    silent = active.filter(pl.col("missed") > excused)
    if silent.height > settings.max_missing_share * active.height:
        sources = ", ".join(silent["source"].drop_nulls().unique().sort().head(5))
        problems.append(
            f"{silent.height} of {active.height} active symbols got no price for {due}"
            f"{f' from {sources}' * bool(sources)}, such as {', '.join(silent['symbol'].head(5))}."
        )
    return problems


def _own_lag(settings: Settings) -> pl.Expr:
    """The sessions that each symbol's source says it may be behind; NULL where it does not say."""
    lags = {source.label: source.max_sessions_behind for source in settings.sources}
    # Sources that differ only in their symbols share a label.
    by_symbol = {
        symbol: source.max_sessions_behind
        for source in settings.sources
        for symbol in source.yahoo or source.symbols or filter(None, [source.symbol])
    }
    of_source = pl.col("source").replace_strict(lags, default=None, return_dtype=pl.Int64)
    return pl.col("symbol").replace_strict(by_symbol, default=of_source, return_dtype=pl.Int64)


def _series(model: Model, symbols: pl.DataFrame) -> pl.DataFrame:
    """A symbol that a model names is listed even if no price of it ever came."""
    named = pl.Series("symbol", model.symbols or (), pl.String)
    names = pl.concat([covered(model, symbols)["symbol"], named]).unique()
    return names.to_frame().with_columns(model=pl.lit(model.name))


def _missed(rows: pl.DataFrame, since: str, until: date) -> pl.Series:
    last_days = rows[since].fill_null(until).clip(upper_bound=until).to_physical().to_numpy()
    weeks = rows["week_mask"].fill_null(WEEKDAYS).to_numpy()
    return pl.Series(missed_sessions(last_days, until, weeks, rows["calendar"].to_list()))
