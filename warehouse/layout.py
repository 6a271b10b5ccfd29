"""Where things live under data/, and the version of that format."""

import json
import os
from pathlib import Path
from uuid import uuid4

from schemas.errors import VolmillError

FORMAT_VERSION = 2

FORMAT_FILE = "format.json"
PRICE_STORE = "prices.duckdb"
UNPUBLISHED_RUNS = "unpublished_runs"
STAGING = "staging"
CURRENT = "results/current"
SNAPSHOTS = "results/snapshots"

# Inside a snapshot. The manifest is written last: a folder that has one is whole.
MANIFEST = "manifest.json"
VIEWS = "results.duckdb"
VIEWS_LOCATION = "results.location"
PRIVATE_PREFIX = "_"


def stored_format(data: Path) -> int:
    """The warehouse's format; 0 if there is none yet."""
    path = data / FORMAT_FILE
    return int(json.loads(path.read_bytes())["format"]) if path.exists() else 0


def newer_volmill(data: Path) -> VolmillError:
    """The refusal of a warehouse that this release would damage."""
    return VolmillError(f"A newer volmill wrote {data}. Upgrade volmill. Nothing was changed.")


def check_format(data: Path) -> None:
    """Refuse a warehouse that a newer volmill wrote, before anything in it is read or changed."""
    if stored_format(data) > FORMAT_VERSION:
        raise newer_volmill(data)


def create_layout(data: Path) -> None:
    """Make the warehouse's folders."""
    check_format(data)
    if "?" in str(data):
        raise VolmillError(f'DuckDB cannot store under a path with a "?": rename {data.parent}.')
    for folder in (SNAPSHOTS, UNPUBLISHED_RUNS):
        (data / folder).mkdir(parents=True, exist_ok=True)


def record_format(data: Path) -> None:
    """Keep older releases out, before anything is written that they would misread."""
    check_format(data)
    if stored_format(data) < FORMAT_VERSION:
        write_whole(data / FORMAT_FILE, json.dumps({"format": FORMAT_VERSION}))


def current_snapshot(data: Path) -> Path | None:
    """The newest snapshot's own folder, which no later run changes; None before the first."""
    check_format(data)
    folder = (data / CURRENT).resolve()
    if (folder / MANIFEST).exists():
        return folder
    # Some backup tools drop symbolic links.
    return max((path.parent for path in (data / SNAPSHOTS).glob(f"*/{MANIFEST}")), default=None)


def write_whole(path: Path, text: str) -> None:
    """Write a small file so that a crash or a full disk leaves the old one or the new one."""
    partial = path.with_name(f".{uuid4().hex}")
    try:
        partial.write_text(text, encoding="utf-8")
        sync_to_disk(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def sync_to_disk(path: Path) -> None:
    """Make a file, or a folder's entries, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
