"""What a source has that the store has not: new and changed files."""

import hashlib
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from operator import methodcaller
from pathlib import Path

import polars as pl

from schemas.delivery import Delivery, UnreadableFile
from schemas.document import Document
from schemas.errors import VolmillError
from schemas.settings.file_format import FileFormat
from schemas.settings.source import Source
from sources.files import read_files
from sources.read_ahead import read_ahead
from sources.readings import Reading

# A file written this recently may be written again within the same tick of the file system's clock.
SETTLING_NS = 2 * 10**9


@dataclass(frozen=True)
class Arrival:
    """A delivery, and the documents that it comes from."""

    delivery: Delivery
    documents: Sequence[Document]
    misread: frozenset[str] = frozenset()  # as they were, but last read under other settings


@dataclass(frozen=True)
class Survey:
    """A source's files, by what has to be done with them."""

    changed: dict[Path, Document]
    misread: frozenset[str]
    unchanged: list[Path]
    touched: list[Document]  # those of the unchanged that have new times
    errors: list[VolmillError]


def settings_of(source: Source) -> tuple[str, str]:
    """A document's `layout` and `options`: when either changes, it is read again in full."""
    layout, options = set(FileFormat.model_fields), {"calendar", "allow_non_positive", "start"}
    return (
        source.model_dump_json(include=layout, exclude_defaults=True),
        source.model_dump_json(include=options, exclude_defaults=True),
    )


def survey_files(
    reading: Reading, base: Path, known: Mapping[str, Document], today: date
) -> Survey:
    """Compare files with what is `known` of them, looking inside only where their times differ."""
    layout, options = settings_of(reading.source)
    changed, misread, unchanged, touched, errors = {}, set(), [], [], []
    for path in reading.files:
        name = reading.prefix + str(path.relative_to(base) if path.is_relative_to(base) else path)
        before = known.get(name)
        try:
            now = replace(_examine(path, name, before), layout=layout, options=options)
        except OSError as error:
            errors.append(VolmillError(f"{name} cannot be read: {error.strerror}."))
            continue
        if before is None or before.digest != now.digest:
            changed[path] = now
        elif before.layout != layout:
            changed[path] = now
            misread.add(name)
        elif before.options != options or (before.reread_on or date.max) <= today:
            changed[path] = now
        else:
            unchanged.append(path)
            if before.stamp != now.stamp:
                touched.append(replace(now, reread_on=before.reread_on))
    return Survey(changed, frozenset(misread), unchanged, touched, errors)


def file_arrivals(survey: Survey, reading: Reading, base: Path) -> Iterator[Arrival | VolmillError]:
    """Read the changed files, oldest first."""
    yield from survey.errors
    paths = sorted(survey.changed, key=lambda path: (survey.changed[path].modified, path))
    # A delivery that streams is still being read while it is stored, so nothing may overtake it.
    for read in read_ahead(read_files(paths, reading.source, base), after=_is_in_memory):
        if isinstance(read, UnreadableFile):
            yield read.error
        else:
            documents = [survey.changed[path] for path in read.paths]
            names = (document.name for document in documents)
            chunks = read.chunks if _is_in_memory(read) else read_ahead(read.chunks)
            if reading.prefix:
                origin = pl.lit(reading.prefix) + pl.col("origin")
                chunks = map(methodcaller("with_columns", origin=origin), chunks)
            yield Arrival(
                replace(read, chunks=chunks), documents, survey.misread.intersection(names)
            )


def _is_in_memory(read: Delivery | UnreadableFile) -> bool:
    return isinstance(read, UnreadableFile) or isinstance(read.chunks, Sequence)


def _examine(path: Path, name: str, before: Document | None) -> Document:
    status = path.stat()
    stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    if before and before.stamp == stamp:
        return replace(before, reread_on=None)
    if time.time_ns() - status.st_ctime_ns < SETTLING_NS:
        stamp = ""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    # Touching or copying an old download does not make it a newer word.
    modified = before.modified if before and before.digest == digest else status.st_mtime_ns
    return Document(name, modified, stamp=stamp, digest=digest)
