"""Runs, in words."""

import shlex
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from zoneinfo import ZoneInfo

from reports.text.formatting import counted
from schemas.run import Run
from schemas.settings.project import Project
from schemas.status import ProjectStatus

STATUS_ORDER = ("ok", "fallback", "suspect", "stale", "unavailable")


def backfill_command(start: date, end: date, symbols: Sequence[str], *options: str) -> str:
    """The command to type. It covers all symbols if none is given, or one has a comma."""
    words = ["volmill", "backfill", "--start", str(start), "--end", str(end)]
    if symbols and not any("," in symbol for symbol in symbols):
        words.append(f"--symbols={','.join(symbols)}")  # with "=", a leading dash is no option
    return shlex.join([*words, *options])


def describe_counts(statuses: Mapping[str, int]) -> str:
    """Such as "498 ok, 2 stale"."""
    return ", ".join(f"{statuses[name]:,} {name}" for name in STATUS_ORDER if name in statuses)


def describe_symbols(state: ProjectStatus) -> str:
    """Such as "500 symbols as of 2024-01-02"."""
    newest = f"as of {state.as_of}" if state.as_of else "with no forecast yet"
    return f"{counted(state.symbols, 'symbol')} {newest}"


def describe_outcome(run: Run, statuses: Mapping[str, int]) -> str:
    """What a run published, and how `latest` stands after it."""
    dates = f" from {run.start_date} to {run.as_of}" if run.start_date else f" as of {run.as_of}"
    replaced = f", superseding {run.n_superseded:,}" if run.n_superseded else ""
    return (
        f"Published {counted(run.n_forecasts, 'forecast')} and {counted(run.n_fits, 'fit')}"
        f"{dates if run.as_of else ''}{replaced}. Latest: {describe_counts(statuses) or 'no rows'}."
    )


def describe_undo(undone: Run | None, removed: int, restored: int, project: Project) -> str:
    """Which run was taken back, and what that did to the prices."""
    which = "a run that had stored prices and published nothing"
    if undone:
        started = undone.started_at.astimezone(ZoneInfo(project.settings.timezone))
        as_of = f", as of {undone.as_of}" if undone.as_of else ""
        which = f"the {undone.flow} run of {started:%Y-%m-%d %H:%M %Z}{as_of}"
    text = f"Took back {which}: {counted(removed, 'price')} taken out, {restored:,} put back."
    if removed and (undone is None or undone.flow in ("nightly", "backfill")):
        text += (
            "\nThose rows stay out until their source changes them. "
            "`volmill run --reread` lets them in as they are."
        )
    return text


def describe_repair(faults: Mapping[Path, str], set_aside_in: Path) -> str:
    """What was damaged, and what of it no run can make again."""
    if not faults:
        return "No file is damaged."
    lines = [f"{path} {fault}." for path, fault in faults.items()]
    lines.append(f"Repaired. What was left of those files is in {set_aside_in}.")
    records = ("runs", "unpublished_runs", "latest_history", "superseded_")
    if lost := sorted(
        {path.parent.name for path in faults if path.parent.name.startswith(records)}
    ):
        lines.append(f"Rows of {', '.join(lost)} may be lost: only a backup has them.")
    return "\n".join(lines)
