"""The text of `volmill status`."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

import polars as pl

from reports.text.formatting import counted, format_table, printable, printable_lines
from reports.text.runs import describe_counts
from schemas.health import Concern, Health
from schemas.run import Run

_RUNS_SHOWN = 5
_CONCERNS_SHOWN = 20


def format_status(health: Health, concerns: Sequence[Concern], zone: ZoneInfo) -> str:
    """Freshness, the last runs, and what needs attention."""
    newest = f"as of {health.as_of}" if health.as_of else "with no forecast yet"
    lines = [f"{counted(health.symbols, 'symbol')} {newest}: {describe_counts(health.statuses)}."]
    reasons = health.troubled.group_by("status", "reason").len().sort("status", "reason")
    lines += [f"  {status}, {reason}: {count:,}" for status, reason, count in reasons.iter_rows()]
    if health.rejections.height:
        listed = ", ".join(f"{count:,} {reason}" for reason, count in health.rejections.iter_rows())
        lines.append(f"Rows in rejected_prices: {listed}.")
    lines += ["", _runs_table(health.runs[:_RUNS_SHOWN], zone), ""]
    lines.append("Needs attention:" if concerns else "Nothing needs attention.")
    for concern in concerns[:_CONCERNS_SHOWN]:
        lines.append("- " + printable_lines(concern.text).replace("\n", "\n  "))
        lines += [f"    {printable(command)}" for command in concern.commands]
    if len(concerns) > _CONCERNS_SHOWN:
        lines.append(f"... and {len(concerns) - _CONCERNS_SHOWN:,} more; `volmill report` has all.")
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
