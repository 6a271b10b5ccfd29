"""The text of `volmill status`."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

import polars as pl

from reports.text.formatting import format_table, printable, printable_lines
from reports.text.runs import describe_counts, describe_symbols
from schemas.run import Run
from schemas.status import Problem, ProjectStatus

_RUNS_SHOWN = 5
_PROBLEMS_SHOWN = 20


def format_status(state: ProjectStatus, problems: Sequence[Problem], zone: ZoneInfo) -> str:
    """Freshness, the last runs, and what needs attention."""
    lines = [f"{describe_symbols(state)}: {describe_counts(state.statuses)}."]
    reasons = state.not_ok.group_by("status", "reason").len().sort("status", "reason")
    lines += [f"  {status}, {reason}: {count:,}" for status, reason, count in reasons.iter_rows()]
    if state.rejections.height:
        listed = ", ".join(f"{count:,} {reason}" for reason, count in state.rejections.iter_rows())
        lines.append(f"Rows in rejected_prices: {listed}.")
    lines += ["", _runs_table(state.runs[:_RUNS_SHOWN], zone), ""]
    lines.append("Needs attention:" if problems else "Nothing needs attention.")
    for problem in problems[:_PROBLEMS_SHOWN]:
        lines.append("- " + printable_lines(problem.text).replace("\n", "\n  "))
        lines += [f"    {printable(command)}" for command in problem.commands]
    if len(problems) > _PROBLEMS_SHOWN:
        lines.append(f"... and {len(problems) - _PROBLEMS_SHOWN:,} more; `volmill report` has all.")
    return "\n".join(lines)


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
