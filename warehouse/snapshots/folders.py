"""Snapshot folders: the commit, the repairs after a crash or a restore, and pruning."""

import shutil
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

from warehouse.layout import (
    CURRENT,
    MANIFESTS,
    SNAPSHOTS,
    STAGING,
    current_snapshot,
    snapshot_folders,
    sync_to_disk,
    write_whole,
)
from warehouse.snapshots.manifest import Manifest
from warehouse.snapshots.views import ensure_views

MOST_SNAPSHOTS = 48
ALWAYS_KEPT = 3  # the newest, whatever their age: a query may be running on them


def recover(data: Path) -> Path | None:
    """Undo what a killed run or a careless copy left, and return the current snapshot."""
    clear_staging(data)
    snapshot = current_snapshot(data)
    if snapshot is None:
        return None
    manifest = Manifest.of(snapshot)
    if snapshot.parent != (data / SNAPSHOTS).resolve():  # a copy followed the link
        snapshot = snapshot.rename(_new_folder_name(data, manifest))
    if (data / CURRENT).resolve() != snapshot:
        _point_at(data, snapshot)
    for name in MANIFESTS:
        if Manifest.read(snapshot / name) is None:
            write_whole(snapshot / name, manifest.model_dump_json())
    return snapshot


def clear_staging(data: Path) -> None:
    """Remove the files that no snapshot took."""
    shutil.rmtree(data / STAGING, ignore_errors=True)
    (data / STAGING).mkdir(exist_ok=True)


def commit(data: Path, manifest: Manifest, files: Mapping[str, Path]) -> Path:
    """Link the manifest's files into a new folder, and make it current in one step."""
    # After a kill or a step back, a newer folder than the current one may be there.
    numbers = (int(folder.name.partition("-")[0]) for folder in snapshot_folders(data))
    manifest.sequence = max([manifest.sequence, *numbers]) + 1
    building = data / STAGING / "snapshot"
    for table, parts in manifest.parts.items():
        (building / table).mkdir(parents=True)
        for part in parts:
            if files[part.name].is_relative_to(data / STAGING):
                sync_to_disk(files[part.name])
            (building / table / part.name).hardlink_to(files[part.name])
        sync_to_disk(building / table)
    for name in MANIFESTS:
        write_whole(building / name, manifest.model_dump_json())
    sync_to_disk(building)
    snapshot = building.rename(_new_folder_name(data, manifest))
    try:
        ensure_views(snapshot, manifest)
    except OSError:
        _remove(data, snapshot)
        raise
    sync_to_disk(snapshot.parent)
    _point_at(data, snapshot)
    return snapshot


def prune(data: Path, keep_hours: float) -> None:
    """Remove snapshots that were replaced long ago, and the shortest-lived beyond a fixed number.

    A long backfill commits hundreds; one that was current for seconds is the least likely to have
    an analyst pinned to it.
    """
    born = {
        folder: next(p for p in (folder / MANIFESTS[0], folder) if p.exists()).stat().st_mtime
        for folder in snapshot_folders(data)
    }
    replaced = {old: born[new] for old, new in pairwise(born)}
    candidates = list(born)[:-ALWAYS_KEPT]
    young = [old for old in candidates if time.time() - replaced[old] < keep_hours * 3600]
    young.sort(key=lambda old: replaced[old] - born[old], reverse=True)
    for folder in set(candidates) - set(young[: MOST_SNAPSHOTS - ALWAYS_KEPT]):
        _remove(data, folder)


def _new_folder_name(data: Path, manifest: Manifest) -> Path:
    name = f"{manifest.sequence:08}-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"
    return (data / SNAPSHOTS).resolve() / name


def _point_at(data: Path, snapshot: Path) -> None:
    if (data / CURRENT).is_dir() and not (data / CURRENT).is_symlink():
        (data / CURRENT).rmdir()
    link = data / STAGING / "current"
    link.symlink_to(Path(Path(SNAPSHOTS).name) / snapshot.name)
    link.replace(data / CURRENT)
    sync_to_disk((data / CURRENT).parent)


def _remove(data: Path, folder: Path) -> None:
    # Moved first, so that a reader pinned to it gets an error rather than some of its files.
    shutil.rmtree(folder.rename(data / STAGING / folder.name))
