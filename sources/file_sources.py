"""Sources with a `path`: which files belong to each, and which of them are new or changed."""

import hashlib
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from operator import attrgetter, methodcaller
from pathlib import Path

import polars as pl

from schemas.delivery import Delivery, Document
from schemas.errors import VolmillError
from schemas.settings.file_format import FileFormat
from schemas.settings.project import Project
from schemas.settings.source import Source
from sources.files.paths import find_files
from sources.files.reader import read_files
from sources.read_ahead import read_ahead

# A file written this recently may be written again within the same tick of the file system's clock.
SETTLING_NS = 2 * 10**9
_CONTENT = attrgetter("digest", "layout", "options")


def settings_of(source: Source) -> tuple[str, str]:
    """A document's `layout` and `options`: when either changes, it is read again in full."""
    layout, options = set(FileFormat.model_fields), {"calendar", "allow_non_positive", "start"}
    return (
        source.model_dump_json(include=layout, exclude_defaults=True),
        source.model_dump_json(include=options, exclude_defaults=True),
    )


@dataclass(frozen=True)
class FileSource:
    """A source, and the files that are read with its settings."""

    source: Source
    paths: Sequence[Path]
    base: Path
    prefix: str  # before each name, where an earlier source reads the same files

    def compare(
        self, known: Mapping[str, Document], today: date
    ) -> tuple[dict[Path, Document], dict[Path, Document], list[VolmillError]]:
        """The files that must be read, those that are as `known`, and why others won't open."""
        layout, options = settings_of(self.source)
        changed, unchanged, errors = {}, {}, []
        for path in self.paths:
            name = self._name(path)
            before = known.get(name)
            try:
                now = replace(_examine(path, name, before), layout=layout, options=options)
            except OSError as error:
                errors.append(VolmillError(f"{name} cannot be read: {error.strerror}."))
                continue
            same = before and _CONTENT(before) == _CONTENT(now)
            if before and same and (before.reread_on or date.max) > today:
                unchanged[path] = replace(before, stamp=now.stamp)
            else:
                changed[path] = now
        return changed, unchanged, errors

    def read(self, files: Mapping[Path, Document]) -> Iterator[Delivery | VolmillError]:
        """These files' prices, oldest file first."""
        paths = sorted(files, key=lambda path: (files[path].modified, path))
        # A delivery that streams is still being read while it is stored: nothing may overtake it.
        for read in read_ahead(read_files(paths, self.source, self.base), after=_is_in_memory):
            if isinstance(read, Delivery):
                chunks = read.chunks if _is_in_memory(read) else read_ahead(read.chunks)
                if self.prefix:
                    origin = pl.lit(self.prefix) + pl.col("origin")
                    chunks = map(methodcaller("with_columns", origin=origin), chunks)
                read = replace(read, chunks=chunks, documents=[files[p] for p in read.paths])
            yield read

    def without_rows(self, known: Mapping[str, Document]) -> VolmillError | None:
        """An error if no file has ever given a row. One file without any may be a holiday's."""
        documents = (known.get(self._name(path)) for path in self.paths)
        if not all(document and document.empty for document in documents):
            return None
        if self.source.filter:
            wanted = ", ".join(f"{name} = {value!r}" for name, value in self.source.filter.items())
            return VolmillError(
                f"{self.source.path}: no file holds a row with {wanted}. "
                "Check filter in volmill.toml."
            )
        return VolmillError(
            f"{self.source.path}: there is a header but no prices. Export them again."
        )

    def _name(self, path: Path) -> str:
        inside = path.is_relative_to(self.base)
        return self.prefix + str(path.relative_to(self.base) if inside else path)


def file_sources(
    project: Project, paths: Sequence[str]
) -> tuple[list[FileSource], list[VolmillError]]:
    """The given paths' files, else the configured ones, and the patterns that found nothing.

    A file belongs to the first source that covers it, and to any other of the very same path,
    as when each takes one sheet of a workbook.
    """
    configured = [source for source in project.settings.sources if source.path]
    patterns = {str(source.path): None for source in configured}
    pattern_of: dict[Path, str] = {}
    errors = []
    for pattern in paths or patterns:
        try:
            files = find_files(pattern, project.folder)
        except VolmillError as error:
            errors.append(error)
            continue
        for file in files:
            covering = project.source_for(file).path if paths and configured else None
            pattern_of.setdefault(file, covering if covering in patterns else pattern)
    files_of: dict[str, list[Path]] = {}
    for file, pattern in pattern_of.items():
        files_of.setdefault(pattern, []).append(file)
    found = []
    for pattern, files in files_of.items():
        sources = [source for source in configured if source.path == pattern]
        for number, source in enumerate(sources or [Source(path=pattern)], 1):
            found.append(FileSource(source, files, project.folder, f"[{number}] " * (number > 1)))
    return found, errors


def _is_in_memory(read: Delivery | VolmillError) -> bool:
    return isinstance(read, VolmillError) or isinstance(read.chunks, Sequence)


def _examine(path: Path, name: str, before: Document | None) -> Document:
    status = path.stat()
    stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    if before and before.stamp == stamp:
        return replace(before, reread_on=None)
    if time.time_ns() - status.st_ctime_ns < SETTLING_NS:
        stamp = ""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    # Touching or copying an old download does not make its prices newer.
    modified = before.modified if before and before.digest == digest else status.st_mtime_ns
    return Document(name, modified, stamp=stamp, digest=digest)
