"""What needs a person, and the command that settles it."""

import shlex
from collections.abc import Iterator, Sequence
from datetime import date, timedelta

import polars as pl

from reports.text.formatting import counted, some_of
from reports.text.reasons import reason as in_words
from reports.text.runs import backfill_command
from schemas.run import Run
from schemas.settings.project import Project
from schemas.status import DELISTED_AFTER, Problem, ProjectStatus
from volatility.sessions import missed_sessions

_MOST_NAMED_SYMBOLS = 40

FAILED_NIGHT = "failed_night"
_MISSING = {
    "not_run": ("The newest prices are not fitted yet", "", "volmill run"),
    "no_prices": (
        "No price was accepted",
        "Check the spelling in volmill.toml, and rejected_prices.",
    ),
    "no_new_price": ("The price stopped arriving", "Check the source, or use `volmill delist`."),
    "frozen_price": ("The price is frozen", "Check the source, or use `volmill delist`."),
}


def find_problems(state: ProjectStatus) -> list[Problem]:
    """Most urgent first. A fallback is no problem: nothing would settle it."""
    return [
        *run_problems(state.runs),
        *_portfolios(state),
        *_suspects(state),
        *_missing_prices(state),
        *_outdated(state),
    ]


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
    if behind <= allowed:
        return
    # A failed night's message may count the sessions too, up to a date of its own.
    failed = any(FAILED_NIGHT in problem.keys for problem in run_problems(state.runs))
    age = "out of date" if failed else f"{counted(behind, 'session')} old"
    text = f"The newest forecast, of {state.as_of}, is {age}."
    if state.is_historical:
        yield Problem(f"{text} The prices had ended before the first run.", keys=("late",))
    else:
        yield Problem(
            f"{text} Check the schedule and the sources.", ("volmill run",), keys=("late",)
        )


def command_on(command: str, symbol: str, *more: object) -> str:
    """The command to type for a symbol, whatever characters that has."""
    return shlex.join(
        ["volmill", command, *["--"] * symbol.startswith("-"), symbol, *map(str, more)]
    )


def run_problems(runs: Sequence[Run]) -> Iterator[Problem]:
    """What the newest runs, which come first, have left undone."""
    nightly = next((run for run in runs if run.flow in ("nightly", "undo")), None)
    if nightly and nightly.flow == "nightly" and nightly.status != "completed":
        what = "was cancelled." if nightly.status == "cancelled" else f"failed: {nightly.message}"
        yield Problem(f"The last nightly run {what}", ("volmill run",), keys=(FAILED_NIGHT,))
    # One that was refused before it planned anything left nothing unfinished.
    started = (r for r in runs if r.flow == "backfill" and (r.fit_seconds or r.batches_left))
    if (backfill := next(started, None)) is None or backfill.status == "completed":
        return
    name = f"The backfill from {backfill.start_date} to {backfill.as_of}"
    keys = (f"backfill:{backfill.run_id}",)
    if backfill.batches_left != 0 or backfill.status != "failed":
        why = {"partial": "it is still running, or was killed.", "cancelled": "it was cancelled."}
        text = f"{name} is unfinished: {why.get(backfill.status, backfill.message)}"
        yield Problem(f"{text} Starting it again carries on where it stopped.", keys=keys)
    elif not nightly or nightly.started_at < backfill.started_at:  # or a night has met the same
        yield Problem(
            f"{name} fitted all it planned, but ended with: {backfill.message}", keys=keys
        )


def _portfolios(state: ProjectStatus) -> Iterator[Problem]:
    for name, status, reason in state.portfolios.remove(status="fallback").iter_rows():
        cause = reason.partition(":")[0]  # the share that follows changes from day to day
        yield Problem(
            f"The portfolio {name} is {status} ({reason}).",
            (f"volmill portfolio {name}",),
            keys=(f"portfolio:{name}:{status}:{cause}",),
        )


def _suspects(state: ProjectStatus) -> Iterator[Problem]:
    # Older alerts of a symbol have mostly faded; its newest is the one that moves the forecast.
    newest = state.open_alerts.unique("symbol", keep="first", maintain_order=True)
    if (sparse := newest.filter(kind="not_daily")).height:  # no decision settles those
        advice = (
            f"{sparse['symbol'][0]}: {sparse['evidence'][0]} Give it daily prices, or remove it."
        )
        yield _of_symbols(sparse, "not_daily", "The prices are weekly or monthly", advice)
    moves = newest.remove(kind="not_daily")
    decided = moves.join(state.decided, on=["symbol", "date"], how="semi")
    if decided.height:
        text, advice = "A decision is recorded but not applied yet", "The next run applies it."
        yield _of_symbols(decided, "decided", text, advice, ["volmill run"])
    undecided = moves.join(decided, on="symbol", how="anti", maintain_order="left")
    for symbol, day, evidence in undecided.select("symbol", "date", "evidence").iter_rows():
        commands = tuple(command_on(action, symbol, day) for action in ("accept", "exclude"))
        text = f"{symbol} is suspect since {day}: {evidence}"
        yield Problem(text, commands, symbol, (f"suspect:{symbol}:{day}",), (symbol,))
    unexplained = state.not_ok.filter(status="suspect").join(newest, on="symbol", how="anti")
    for (reason,), rows in unexplained.sort("reason").group_by("reason", maintain_order=True):
        yield _of_symbols(rows, reason, f"The forecast is suspect ({in_words(reason)})")


def _missing_prices(state: ProjectStatus) -> Iterator[Problem]:
    recent = pl.col("as_of") >= (state.as_of - DELISTED_AFTER if state.as_of else date.max)
    for reason, (text, advice, *commands) in _MISSING.items():
        rows = state.not_ok.filter(reason=reason)
        if reason in ("no_new_price", "frozen_price"):
            rows = rows.filter(recent, status="stale")
        if rows.height:
            yield _of_symbols(rows, reason, text, advice, commands)


def _outdated(state: ProjectStatus) -> Iterator[Problem]:
    if not (names := _symbols(state.outdated)):
        return
    first, last, count = state.outdated.select(pl.min("first"), pl.max("last"), pl.sum("n")).row(0)
    named = names if len(names) <= _MOST_NAMED_SYMBOLS else []
    yield Problem(
        f"Prices, decisions or the method have changed behind "
        f"{counted(count, 'published forecast')} of {some_of(names)}. "
        "A backfill would restate them.",
        (backfill_command(first, last, named, "--published"),),
        keys=tuple(f"outdated:{name}" for name in names),
        symbols=tuple(names),
    )


def _of_symbols(
    rows: pl.DataFrame, reason: str, text: str, advice: str = "", commands: Sequence[str] = ()
) -> Problem:
    names = _symbols(rows)
    return Problem(
        f"{text} for {counted(len(names), 'symbol')}: {some_of(names)}. {advice}".strip(),
        tuple(commands),
        keys=tuple(f"{reason}:{name}" for name in names),
        symbols=tuple(names),
    )


def _symbols(rows: pl.DataFrame) -> list[str]:
    return rows["symbol"].unique().sort().to_list()
