"""Runs, in words."""

import shlex
from collections.abc import Mapping, Sequence
from datetime import date

from reports.text.formatting import counted
from schemas.run import Run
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
    if run.flow == "retire":
        return f"Moved {counted(run.n_superseded, 'forecast')} to superseded_forecasts."
    dates = f"from {run.start_date} to {run.as_of}" if run.start_date else f"as of {run.as_of}"
    replaced = f", superseding {run.n_superseded:,}" if run.n_superseded else ""
    return (
        f"Published {counted(run.n_forecasts, 'forecast')} and {counted(run.n_fits, 'fit')} "
        f"{dates}{replaced}. Latest: {describe_counts(statuses)}."
    )
