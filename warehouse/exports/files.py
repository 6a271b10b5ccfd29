"""Exports to files under stable names. A reader finds the old file or the new one, never a part."""

import hashlib
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import pyarrow.parquet as pq

from schemas.errors import VolmillError
from schemas.settings.project import Project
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
    side_files = (project.decisions_path, project.settings.corporate_actions)
    if (
        path.is_relative_to(project.data_path.resolve())
        or project.source_for(path) in project.settings.sources
        or path in {(project.folder / file).resolve() for file in side_files if file}
    ):
        raise VolmillError(f"{path} is among the files that volmill reads. Choose another place.")


def _is_current(project: Project, path: Path, tables: Sequence[PublishedTable]) -> bool:
    with suppress(FileNotFoundError):
        return _note(project, path).read_text(encoding="utf-8") == _stamp(path, tables)
    return False


def _note(project: Project, path: Path) -> Path:
    return state_folder(project.data_path) / hashlib.sha256(bytes(path)).hexdigest()[:16]


def _stamp(path: Path, tables: Sequence[PublishedTable]) -> str:
    """What was written, and enough to see that somebody has saved over it since."""
    found = path.stat()
    return f"{[table.version for table in tables]} {found.st_size} {found.st_mtime_ns}"
