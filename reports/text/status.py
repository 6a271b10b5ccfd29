"""The text of `volmill status`."""

from collections.abc import Iterator, Sequence
from zoneinfo import ZoneInfo

import polars as pl

from reports.text.formatting import counted, format_table, printable, printable_lines, some_of
from reports.text.runs import describe_counts, describe_symbols
from schemas.run import Run
from schemas.status import Problem, ProjectStatus

_RUNS_SHOWN = 5
_ALERTS_SHOWN = 5
_OPEN_ALERTS = (
    "SELECT symbol, date, evidence FROM price_alerts WHERE NOT settled "
    "AND symbol IN (SELECT symbol FROM latest WHERE status = 'suspect') ORDER BY date DESC"
)


def format_status(state: ProjectStatus, problems: Sequence[Problem], zone: ZoneInfo) -> str:
    """Freshness, the last runs, and what needs attention."""
    lines = [f"{describe_symbols(state)}: {describe_counts(state.statuses)}."]
    reasons = state.not_ok.group_by("status", "reason").len().sort("status", "reason")
    lines += [f"  {status}, {reason}: {count:,}" for status, reason, count in reasons.iter_rows()]
    if state.rejections.height:
        listed = ", ".join(f"{count:,} {reason}" for reason, count in state.rejections.iter_rows())
        lines.append(f"Rows in rejected_prices: {listed}.")
    return "\n".join([*lines, "", format_runs(state.runs, problems, zone)])


def format_runs(runs: Sequence[Run], problems: Sequence[Problem], zone: ZoneInfo) -> str:
    """The part that needs no results."""
    lines = [_runs_table(runs[:_RUNS_SHOWN], zone), ""]
    lines.append("Needs attention:" if problems else "Nothing needs attention.")
    alerts = [problem for problem in problems if problem.symbol]
    for problem in problems:
        if not problem.symbol:
            lines += _problem(problem)
    if alerts:
        lines += _alerts(alerts)
    return "\n".join(lines)


def _problem(problem: Problem, indent: str = "") -> list[str]:
    text = printable_lines(problem.text).replace("\n", f"\n{indent}  ")
    return [f"{indent}- {text}", *(f"{indent}    {printable(each)}" for each in problem.commands)]


def _alerts(alerts: Sequence[Problem]) -> Iterator[str]:
    yield (
        f"- Open price alerts make {counted(len(alerts), 'symbol')} suspect. Each is a real move, "
        "a split or a bad price.\n  `accept` says that the move was real. `exclude` says that it "
        "is no return: a split or a bad price.\n  If a price is wrong, better still, mend it in "
        "its source."
    )
    for alert in alerts[:_ALERTS_SHOWN]:
        yield from _problem(alert, "  ")
    if others := [str(alert.symbol) for alert in alerts[_ALERTS_SHOWN:]]:
        yield printable(f"  - Older ones: {some_of(others)}. To list them all:")
        yield f'      volmill sql "{_OPEN_ALERTS}"'


def _runs_table(runs: Sequence[Run], zone: ZoneInfo) -> str:
    rows = [
        {
            "started": f"{run.started_at.astimezone(zone):%Y-%m-%d %H:%M %Z}",
            "flow": run.flow,
            "dates": " to ".join(str(day) for day in (run.start_date, run.as_of) if day),
            "outcome": run.status,
            "new prices": run.prices_added,
            "forecasts": run.n_forecasts,
            "seconds": round((run.finished_at - run.started_at).total_seconds(), 1),
        }
        for run in runs
    ]
    return format_table(pl.DataFrame(rows))
