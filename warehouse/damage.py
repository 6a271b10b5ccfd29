"""Finding the stored files that are missing, cut short or altered."""

import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import polars as pl

from schemas.errors import DamageError
from warehouse import unpublished_runs
from warehouse.layout import (
    FORMAT_FILE,
    MANIFESTS,
    PRICE_STORE,
    VIEWS,
    current_snapshot,
    snapshot_folders,
    stored_format,
)
from warehouse.snapshots.manifest import Manifest, Part
from warehouse.snapshots.views import OFFLINE

Faults = dict[Path, str]


def find_damage(data: Path) -> Faults:
    """Read every file that a run or a query may need. The caller holds the write lock."""
    from warehouse.store.verify import verify_store

    faults = dict.fromkeys(unpublished_runs.unreadable(data), "is unreadable")
    snapshot, store = current_snapshot(data), data / PRICE_STORE
    if fault := verify_store(store) if store.exists() else snapshot and "is missing":
        faults[store] = fault
    if snapshot is None:
        return faults
    if not stored_format(data):
        faults[data / FORMAT_FILE] = "is missing or unreadable"
    try:
        manifest = Manifest.of(snapshot)
    except DamageError as error:
        return faults | dict(error.faults)
    for name in MANIFESTS[: 1 if manifest.format == 1 else None]:
        if Manifest.read(snapshot / name) is None:
            faults[snapshot / name] = "is missing or unreadable"
    try:
        duckdb.connect(snapshot / VIEWS, read_only=True, config=OFFLINE).close()
    except duckdb.Error:
        faults[snapshot / VIEWS] = "is missing or unreadable"
    return faults | _faults(manifest.files(snapshot), thorough=True)


def relink(data: Path, snapshot: Path, manifest: Manifest) -> None:
    """Put missing files back where another snapshot has them too."""
    for path, part in manifest.files(snapshot).items():
        if not path.exists():
            copies = (folder / path.relative_to(snapshot) for folder in snapshot_folders(data))
            if whole := next((copy for copy in copies if not _fault(copy, part, True)), None):
                path.parent.mkdir(exist_ok=True)
                path.hardlink_to(whole)


def are_whole(snapshot: Path, paths: Collection[Path]) -> bool:
    """Whether some of a snapshot's files are as they were written."""
    try:
        files = Manifest.of(snapshot).files(snapshot)
    except DamageError:
        return False
    return all(path in files and not _fault(path, files[path], True) for path in paths)


@contextmanager
def whole_tables(snapshot: Path, manifest: Manifest, thorough: bool = False) -> Iterator[None]:
    """Refuse damaged tables: at once if `thorough` or sizes show it, else when reading fails."""
    files = manifest.files(snapshot)
    if faults := _faults(files, thorough):
        raise DamageError(faults)
    try:
        yield
    except (Exception, pl.exceptions.PanicException):
        if snapshot.exists() and (faults := _faults(files, thorough=True)):
            raise DamageError(faults) from None
        raise


def _faults(files: dict[Path, Part], thorough: bool) -> Faults:
    """By their sizes or, if `thorough`, by their content."""
    return {path: fault for path, part in files.items() if (fault := _fault(path, part, thorough))}


def _fault(path: Path, part: Part, thorough: bool) -> str | None:
    try:
        if part.size is None:
            with path.open("rb") as file:
                (pl.read_parquet if thorough else pl.read_parquet_schema)(file)
        elif path.stat().st_size != part.size:
            return f"has {path.stat().st_size:,} bytes, not {part.size:,}"
        elif thorough and zlib.crc32(path.read_bytes()) != part.checksum:
            return "has been altered"
    except FileNotFoundError:
        return "is missing"
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return "is unreadable"
    return None
