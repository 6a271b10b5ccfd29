"""Runs that published nothing, kept until the next snapshot takes them into `runs`."""

from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from schemas.run import Run
from warehouse.layout import UNPUBLISHED_RUNS, write_whole

MOST_ENTRIES = 100


def record(data: Path, run: Run) -> None:
    """Note a run. A full disk must not hide the error that is being noted."""
    with suppress(OSError):
        name = f"{run.started_at:%Y%m%dT%H%M%S.%f}-{run.run_id}.json"
        write_whole(data / UNPUBLISHED_RUNS / name, run.model_dump_json())
        for old in _files(data)[:-MOST_ENTRIES]:
            old.unlink()


def entries(data: Path) -> dict[Path, Run]:
    """The noted runs by their files, oldest first."""
    found = {}
    for path in _files(data):
        # A run may just have published it. `volmill check` names one that is damaged.
        with suppress(FileNotFoundError, ValidationError):
            found[path] = Run.model_validate_json(path.read_bytes())
    return found


def unreadable(data: Path) -> list[Path]:
    """The damaged entries."""
    files = _files(data)
    return sorted(set(files).difference(entries(data)).intersection(_files(data)))


def _files(data: Path) -> list[Path]:
    return sorted((data / UNPUBLISHED_RUNS).glob("[0-9]*.json"))
