"""Exports to files under stable names. A reader finds the old file or the new one, never a part."""

import hashlib
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pyarrow.parquet as pq

from schemas.errors import VolmillError
from schemas.settings.project import Project
from schemas.settings.source import Source
from warehouse.exports.tables import PublishedTable, state_folder
from warehouse.layout import sync_to_disk, write_whole
from warehouse.snapshots.parquet import table_metadata

Writer = Callable[[Path, Sequence[PublishedTable]], None]


def export_files(
    project: Project, contents: Mapping[Path, Sequence[PublishedTable]], write: Writer
) -> bool:
    """Write all the files that are out of date, and only then put them in place."""
    for path in contents:
        _refuse_input(project, path)
    due = {
        path: tables for path, tables in contents.items() if not _is_current(project, path, tables)
    }
    partials = {path: path.with_name(f".{path.name}.partial") for path in due}
    try:
        for path, partial in partials.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            write(partial, due[path])
            if path.is_file():
                shutil.copymode(path, partial)
            sync_to_disk(partial)
        for path, partial in partials.items():
            if path.is_file() and not _note(project, path).exists():  # somebody else's
                now = f"{datetime.now(UTC):%Y%m%dT%H%M%S}"
                shutil.copy2(path, path.with_name(f"{path.name}.{now}.bak"))
            partial.replace(path)
            write_whole(_note(project, path), _stamp(path, due[path]))
    finally:
        for partial in partials.values():
            with suppress(OSError):
                partial.unlink()
    return bool(due)


def write_parquet(path: Path, tables: Sequence[PublishedTable]) -> None:
    """One table as one file, with the descriptions that its published files have."""
    (table,) = tables
    schema = table.declaration.no_rows().to_arrow().schema
    with pq.ParquetWriter(path, schema.with_metadata(table_metadata(table.declaration))) as writer:
        for frame in table.frames():
            if frame.height:
                writer.write_table(frame.to_arrow())


def _refuse_input(project: Project, path: Path) -> None:
    settings = project.settings
    places = [project.data_path, project.decisions_path, settings.corporate_actions]
    places += [source.path for source in settings.sources]
    places += [portfolio.positions for portfolio in settings.portfolios]
    inputs = tuple(Source(path=str(place)) for place in places if place)
    reader = replace(project, settings=settings.model_copy(update={"sources": inputs}))
    if reader.source_for(path) in inputs:
        raise VolmillError(f"{path} is among the files that volmill reads. Choose another place.")


def _is_current(project: Project, path: Path, tables: Sequence[PublishedTable]) -> bool:
    with suppress(FileNotFoundError):
        return _note(project, path).read_text(encoding="utf-8") == _stamp(path, tables)
    return False


def _note(project: Project, path: Path) -> Path:
    name = path.relative_to(project.folder) if path.is_relative_to(project.folder) else path
    return state_folder(project.data_path) / hashlib.sha256(bytes(name)).hexdigest()[:16]


def _stamp(path: Path, tables: Sequence[PublishedTable]) -> str:
    """What was written, and enough to see that somebody has saved over it since."""
    found = path.stat()
    return f"{[table.version for table in tables]} {found.st_size} {found.st_mtime_ns}"
