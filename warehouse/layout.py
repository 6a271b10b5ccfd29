"""Where things live under data/, and the version of that format."""

import json
import os
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from schemas.errors import VolmillError

FORMAT_VERSION = 2

FORMAT_FILE = "format.json"
PRICE_STORE = "prices.duckdb"
UNPUBLISHED_RUNS = "unpublished_runs"
DAMAGED = "damaged"
STAGING = "staging"
CURRENT = "results/current"
SNAPSHOTS = "results/snapshots"

# Inside a snapshot. The tables cannot be read without the manifest, so it is there twice.
MANIFESTS = ("manifest.json", "manifest.copy.json")
VIEWS = "results.duckdb"
VIEWS_LOCATION = "results.location"
PRIVATE_PREFIX = "_"


def stored_format(data: Path) -> int:
    """The warehouse's format; 0 if no readable file says. The manifest says it too."""
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        return int(json.loads((data / FORMAT_FILE).read_bytes())["format"])
    return 0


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
    if folder.is_dir() and any(folder.iterdir()):
        return folder
    # Archives and backup tools drop a symbolic link, or leave an empty folder or a file for it.
    return max(snapshot_folders(data), default=None)


def snapshot_folders(data: Path) -> list[Path]:
    """Oldest first."""
    return sorted((data / SNAPSHOTS).resolve().glob("[0-9]" * 8 + "-*"))


def set_aside(data: Path, path: Path) -> None:
    """Move a damaged file or folder out of the way. Nothing removes it from there."""
    if path.exists():
        (data / DAMAGED).mkdir(exist_ok=True)
        path.rename(data / DAMAGED / f"{uuid4().hex[:8]}-{path.name}")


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
