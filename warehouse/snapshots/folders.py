"""Snapshot folders: the commit, the repairs after a crash or a restore, and pruning."""

import shutil
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

from warehouse.layout import (
    CURRENT,
    MANIFEST,
    SNAPSHOTS,
    STAGING,
    current_snapshot,
    sync_to_disk,
    write_whole,
)
from warehouse.snapshots.manifest import Manifest
from warehouse.snapshots.views import ensure_views

MOST_SNAPSHOTS = 48
ALWAYS_KEPT = 3  # the newest, whatever their age: a query may be running on them


def recover(data: Path) -> Path | None:
    """Undo what a killed run or a careless copy left, and return the current snapshot."""
    if (data / STAGING).exists():
        shutil.rmtree(data / STAGING)
    (data / STAGING).mkdir()
    snapshot = current_snapshot(data)
    if snapshot is not None and snapshot.parent != (data / SNAPSHOTS).resolve():
        snapshot = _move_into_snapshots(data, snapshot)
    for folder in _snapshots(data):
        if snapshot is None or folder.name > snapshot.name:
            _remove(data, folder)
    if snapshot is not None:
        if (data / CURRENT).resolve() != snapshot:
            _point_at(data, snapshot)
        ensure_views(snapshot, Manifest.of(snapshot))
    return snapshot


def commit(data: Path, manifest: Manifest, files: Mapping[str, Path]) -> Path:
    """Link the manifest's files into a new folder, and make it current in one step."""
    snapshot = _new_folder_name(data, manifest)
    for table, parts in manifest.parts.items():
        (snapshot / table).mkdir(parents=True)
        for part in parts:
            if files[part.name].is_relative_to(data / STAGING):
                sync_to_disk(files[part.name])
            (snapshot / table / part.name).hardlink_to(files[part.name])
        sync_to_disk(snapshot / table)
    ensure_views(snapshot, manifest)
    write_whole(snapshot / MANIFEST, manifest.model_dump_json())
    sync_to_disk(snapshot)
    sync_to_disk(snapshot.parent)
    _point_at(data, snapshot)
    return snapshot


def prune(data: Path, keep_hours: float) -> None:
    """Remove snapshots that were replaced long ago, and the shortest-lived beyond a fixed number.

    A long backfill commits hundreds; one that was current for seconds is the least likely to have
    an analyst pinned to it.
    """
    born = {folder: folder.stat().st_mtime for folder in _snapshots(data)}
    born |= {f: (f / MANIFEST).stat().st_mtime for f in born if (f / MANIFEST).exists()}
    replaced = {old: born[new] for old, new in pairwise(born)}
    candidates = list(born)[:-ALWAYS_KEPT]
    young = [old for old in candidates if time.time() - replaced[old] < keep_hours * 3600]
    young.sort(key=lambda old: replaced[old] - born[old], reverse=True)
    for folder in set(candidates) - set(young[: MOST_SNAPSHOTS - ALWAYS_KEPT]):
        _remove(data, folder)


def _snapshots(data: Path) -> list[Path]:
    return sorted((data / SNAPSHOTS).resolve().glob("[0-9]*"))


def _new_folder_name(data: Path, manifest: Manifest) -> Path:
    name = f"{manifest.sequence:08}-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"
    return (data / SNAPSHOTS).resolve() / name


def _move_into_snapshots(data: Path, snapshot: Path) -> Path:
    """A copy that followed the link made `current` a plain folder; make it a snapshot again."""
    return snapshot.rename(_new_folder_name(data, Manifest.of(snapshot)))


def _point_at(data: Path, snapshot: Path) -> None:
    link = data / STAGING / "current"
    link.symlink_to(Path(Path(SNAPSHOTS).name) / snapshot.name)
    link.replace(data / CURRENT)
    sync_to_disk((data / CURRENT).parent)


def _remove(data: Path, folder: Path) -> None:
    # Moved first, so that a reader pinned to it gets an error rather than some of its files.
    shutil.rmtree(folder.rename(data / STAGING / folder.name))
