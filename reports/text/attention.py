"""What needs a person, and the command that settles it."""

import shlex
from collections.abc import Iterator
from datetime import date, timedelta

import polars as pl

from reports.text.formatting import counted, some_of
from reports.text.runs import backfill_command
from schemas.health import Concern, Health

# A symbol that has been silent for longer is taken as delisted, or status would never be green.
DORMANT_AFTER = timedelta(days=30)
_MOST_NAMED_SYMBOLS = 40

_STALE = {
    "no_new_price": "The price stopped arriving",
    "frozen_price": "The price is frozen",
}


def concerns(health: Health) -> list[Concern]:
    """Most urgent first. A fallback is no concern: nothing would settle it."""
    return [*_runs(health), *_suspects(health), *_lagging(health), *_outdated(health)]


def lateness(as_of: date, sessions_behind: int, allowed: int) -> list[Concern]:
    """A concern if the newest forecast is older than the calendar allows."""
    if sessions_behind <= allowed:
        return []
    text = f"The newest forecast, of {as_of}, is {counted(sessions_behind, 'session')} old."
    return [Concern(f"{text} Check the schedule and the sources.", ("volmill run --as-of today",))]


def _runs(health: Health) -> Iterator[Concern]:
    nightly = next((run for run in health.runs if run.flow == "nightly"), None)
    if nightly and nightly.status == "failed":
        yield Concern(f"The last nightly run failed: {nightly.message}", ("volmill run",))
    # One that was refused before it computed anything left nothing unfinished.
    started = (run for run in health.runs if run.flow == "backfill" and run.fit_seconds)
    backfill = next(started, None)
    if backfill and backfill.status != "completed":
        why = backfill.message or "it is still running, or was killed."
        yield Concern(
            f"The backfill from {backfill.start_date} to {backfill.as_of} is unfinished: {why} "
            "Starting it again carries on where it stopped."
        )


def _suspects(health: Health) -> Iterator[Concern]:
    # Older alerts of a symbol have mostly faded; its newest is the one that moves the forecast.
    newest = health.open_alerts.unique("symbol", keep="first", maintain_order=True)
    for symbol, day, evidence in newest.select("symbol", "date", "evidence").iter_rows():
        target = shlex.join([*(["--"] if symbol.startswith("-") else []), symbol, str(day)])
        commands = (f"volmill accept {target}", f"volmill exclude {target}")
        yield Concern(f"{symbol} is suspect since {day}: {evidence}", commands, symbol)
    unexplained = health.troubled.filter(status="suspect").join(newest, on="symbol", how="anti")
    for symbol, reason in unexplained.unique("symbol").sort("symbol")["symbol", "reason"].rows():
        yield Concern(f"{symbol} is suspect: {reason}.", symbol=symbol)


def _lagging(health: Health) -> Iterator[Concern]:
    if waiting := _symbols(health.troubled.filter(reason="not_run")):
        text = f"The newest prices are not fitted yet for {counted(len(waiting), 'symbol')}"
        yield Concern(f"{text}: {some_of(waiting)}.", ("volmill run",))
    if absent := _symbols(health.troubled.filter(reason="no_prices")):
        text = f"No price was accepted for {counted(len(absent), 'symbol')}: {some_of(absent)}."
        yield Concern(f"{text} Check the spelling in volmill.toml, and rejected_prices.")
    if health.as_of is None:
        return
    recent = health.troubled.filter(pl.col("as_of") >= health.as_of - DORMANT_AFTER)
    for reason, text in _STALE.items():
        if names := _symbols(recent.filter(status="stale", reason=reason)):
            count = counted(len(names), "symbol")
            yield Concern(f"{text} for {count}: {some_of(names)}. Check the source.")


def _outdated(health: Health) -> Iterator[Concern]:
    if not (names := _symbols(health.outdated)):
        return
    first, last, count = health.outdated.select(pl.min("first"), pl.max("last"), pl.sum("n")).row(0)
    named = names if len(names) <= _MOST_NAMED_SYMBOLS else []
    yield Concern(
        f"Prices or decisions have changed behind {counted(count, 'published forecast')} of "
        f"{some_of(names)}. A backfill would restate them.",
        (backfill_command(first, last, named),),
    )


def _symbols(rows: pl.DataFrame) -> list[str]:
    return rows["symbol"].unique().sort().to_list()
