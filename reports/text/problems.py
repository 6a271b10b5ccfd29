"""What needs a person, and the command that settles it."""

import shlex
from collections.abc import Iterator
from datetime import date, timedelta

import polars as pl

from reports.text.formatting import counted, some_of
from reports.text.runs import backfill_command
from schemas.settings.project import Project
from schemas.status import Problem, ProjectStatus
from volatility.sessions import missed_sessions

# A symbol that has been silent for longer is taken as delisted, or status would never be green.
DELISTED_AFTER = timedelta(days=30)
_MOST_NAMED_SYMBOLS = 40

_STALE = {
    "no_new_price": "The price stopped arriving",
    "frozen_price": "The price is frozen",
}


def find_problems(state: ProjectStatus) -> list[Problem]:
    """Most urgent first. A fallback is no problem: nothing would settle it."""
    return [*_runs(state), *_suspects(state), *_missing_prices(state), *_outdated(state)]


def problems_today(state: ProjectStatus, project: Project) -> list[Problem]:
    """The same, after the results' age by the clock: a dead schedule leaves no other trace."""
    late = late_results(state, project.today(), project.settings.max_sessions_behind)
    return [*late, *find_problems(state)]


def late_results(state: ProjectStatus, today: date, allowed: int) -> Iterator[Problem]:
    """A problem if more than `allowed` sessions have closed since the newest forecast."""
    targets, week_masks, calendars = state.schedules
    # Calendars are slow to load, and needless while even the days are too few.
    if targets.is_empty() or (today - max(targets)).days <= allowed:
        return
    # From the session that was forecast, through yesterday: today's may not have closed.
    eves, yesterday = targets.to_physical().to_numpy() - 1, today - timedelta(1)
    behind = missed_sessions(eves, yesterday, week_masks.to_numpy(), calendars.to_list()).min()
    if behind > allowed:
        text = f"The newest forecast, of {state.as_of}, is {counted(behind, 'session')} old."
        yield Problem(f"{text} Check the schedule and the sources.", ("volmill run --as-of today",))


def _runs(state: ProjectStatus) -> Iterator[Problem]:
    nightly = next((run for run in state.runs if run.flow == "nightly"), None)
    if nightly and nightly.status == "failed":
        yield Problem(f"The last nightly run failed: {nightly.message}", ("volmill run",))
    # One that was refused before it computed anything left nothing unfinished.
    started = (run for run in state.runs if run.flow == "backfill" and run.fit_seconds)
    backfill = next(started, None)
    if backfill and backfill.status != "completed":
        why = backfill.message or "it is still running, or was killed."
        yield Problem(
            f"The backfill from {backfill.start_date} to {backfill.as_of} is unfinished: {why} "
            "Starting it again carries on where it stopped."
        )


def _suspects(state: ProjectStatus) -> Iterator[Problem]:
    # Older alerts of a symbol have mostly faded; its newest is the one that moves the forecast.
    newest = state.open_alerts.unique("symbol", keep="first", maintain_order=True)
    for symbol, day, evidence in newest.select("symbol", "date", "evidence").iter_rows():
        target = shlex.join([*(["--"] if symbol.startswith("-") else []), symbol, str(day)])
        commands = (f"volmill accept {target}", f"volmill exclude {target}")
        yield Problem(f"{symbol} is suspect since {day}: {evidence}", commands, symbol)
    unexplained = state.not_ok.filter(status="suspect").join(newest, on="symbol", how="anti")
    for symbol, reason in unexplained.unique("symbol").sort("symbol")["symbol", "reason"].rows():
        yield Problem(f"{symbol} is suspect: {reason}.", symbol=symbol)


def _missing_prices(state: ProjectStatus) -> Iterator[Problem]:
    if waiting := _symbols(state.not_ok.filter(reason="not_run")):
        text = f"The newest prices are not fitted yet for {counted(len(waiting), 'symbol')}"
        yield Problem(f"{text}: {some_of(waiting)}.", ("volmill run",))
    if absent := _symbols(state.not_ok.filter(reason="no_prices")):
        text = f"No price was accepted for {counted(len(absent), 'symbol')}: {some_of(absent)}."
        yield Problem(f"{text} Check the spelling in volmill.toml, and rejected_prices.")
    if state.as_of is None:
        return
    recent = state.not_ok.filter(pl.col("as_of") >= state.as_of - DELISTED_AFTER)
    for reason, text in _STALE.items():
        if names := _symbols(recent.filter(status="stale", reason=reason)):
            count = counted(len(names), "symbol")
            yield Problem(f"{text} for {count}: {some_of(names)}. Check the source.")


def _outdated(state: ProjectStatus) -> Iterator[Problem]:
    if not (names := _symbols(state.outdated)):
        return
    first, last, count = state.outdated.select(pl.min("first"), pl.max("last"), pl.sum("n")).row(0)
    named = names if len(names) <= _MOST_NAMED_SYMBOLS else []
    yield Problem(
        f"Prices or decisions have changed behind {counted(count, 'published forecast')} of "
        f"{some_of(names)}. A backfill would restate them.",
        (backfill_command(first, last, named),),
    )


def _symbols(rows: pl.DataFrame) -> list[str]:
    return rows["symbol"].unique().sort().to_list()
