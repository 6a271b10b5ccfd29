"""Files and archives, opened by what they hold rather than by their extension."""

import gzip
import io
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, cast

import polars as pl

from schemas.errors import VolmillError
from schemas.settings.file_format import FileFormat
from sources.files.formats.delimited import Opener, text_grids
from sources.files.formats.grid import CHUNK_CELLS, Grid, frame_grid
from sources.files.formats.limits import (
    MAX_ARCHIVE_MEMBERS,
    MAX_FILE_BYTES,
    MAX_PARQUET_ROWS,
    MAX_WORKBOOK_BYTES,
    check_limit,
    check_unpacked,
)
from sources.files.formats.workbooks import check_workbook, sheet_grids
from sources.files.paths import is_price_file

_GZIP, _ZIP, _PARQUET, _OLD_EXCEL = b"\x1f\x8b", b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True)
class InputFile:
    """A file, a reply, or a file in an archive."""

    origin: str
    name: str  # the path that may hint at a symbol or a date
    size: int
    opener: Opener
    neighbours: Callable[[], list["InputFile"]] = list  # in the same folder or archive
    path: Path | None = None


@contextmanager
def read_errors(origin: str) -> Iterator[None]:
    """Turn the ways in which a damaged file fails into one message."""
    try:
        yield
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, NotImplementedError) as error:
        cause = getattr(error, "strerror", None) or error
        raise VolmillError(
            f"{origin}: it cannot be read ({cause}). Check the file, or download it again."
        ) from None


def disk_file(path: Path, base: Path) -> InputFile:
    """A file on disk, known by its path from `base` where it has one."""
    origin = str(path).removeprefix(f"{base}{os.sep}").encode(errors="replace").decode()

    def neighbours() -> list[InputFile]:
        alike = (other for other in path.parent.iterdir() if other.suffix == path.suffix)
        return [disk_file(other, base) for other in sorted(alike) if other.is_file()]

    with read_errors(origin):
        size = path.stat().st_size
    return InputFile(origin, origin, size, lambda: path.open("rb"), neighbours, path)


def reply_file(content: bytes, origin: str) -> InputFile:
    """Bytes in hand."""
    return InputFile(origin, origin.partition("?")[0], len(content), partial(io.BytesIO, content))


def _magic(file: InputFile) -> bytes:
    with file.opener() as stream:
        return stream.read(4)


@contextmanager
def unpacked(file: InputFile) -> Iterator[list[InputFile]]:
    """The price files in a zip archive; any other file stands for itself."""
    check_limit(file.origin, file.size, MAX_FILE_BYTES, "bytes")
    with read_errors(file.origin):
        if _magic(file) != _ZIP:
            yield [file]
            return
        with file.opener() as stream, zipfile.ZipFile(stream) as archive:
            yield [file] if _is_workbook(archive) else _archive_members(file, archive)


def _is_workbook(archive: zipfile.ZipFile) -> bool:
    return "xl/workbook.xml" in archive.namelist()


def _archive_members(file: InputFile, archive: zipfile.ZipFile) -> list[InputFile]:
    entries = archive.infolist()
    check_limit(file.origin, len(entries), MAX_ARCHIVE_MEMBERS, "files in an archive")
    check_unpacked(file.origin, sum(entry.file_size for entry in entries), file.size)
    members: list[InputFile] = []
    for entry in sorted(entries, key=lambda entry: entry.filename):
        if not entry.file_size or not is_price_file(PurePosixPath(entry.filename).name):
            continue
        if entry.flag_bits & 1:
            raise VolmillError(f"{file.origin}: it has a password. Unpack it and name the result.")
        inside = f"{file.origin}/{entry.filename}"
        opener = partial(archive.open, entry)
        members.append(InputFile(inside, inside, entry.file_size, opener, lambda: members))
    if not members:
        raise VolmillError(f"{file.origin}: the archive holds no CSV, Parquet or Excel file.")
    return members


def grids_of(file: InputFile, layout: FileFormat) -> list[Grid]:
    """The tables of cells in a file: one, or one for each worksheet."""
    magic = _magic(file)
    if magic == _PARQUET:
        return [frame_grid(file.origin, "Parquet", partial(_parquet_frames, file))]
    if magic in (_ZIP, _OLD_EXCEL):
        content = _whole(file)
        if magic == _ZIP:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                if not _is_workbook(archive):
                    raise VolmillError(f"{file.origin}: an archive in an archive. Unpack it.")
                check_unpacked(file.origin, sum(e.file_size for e in archive.infolist()), file.size)
                check_workbook(file.origin, archive)
        if grids := list(sheet_grids(file.origin, content, layout)):
            return grids
        raise VolmillError(f"{file.origin}: the workbook is empty. Export it again.")
    opener = partial(_gunzipped, file.opener) if magic.startswith(_GZIP) else file.opener
    return text_grids(file.origin, opener, file.size, layout)


def _whole(file: InputFile) -> bytes:
    check_limit(file.origin, file.size, MAX_WORKBOOK_BYTES, "bytes for a file read whole")
    with file.opener() as stream:
        return stream.read()


@contextmanager
def _gunzipped(opener: Opener) -> Iterator[IO[bytes]]:
    with opener() as packed, gzip.open(packed) as stream:
        yield cast(IO[bytes], stream)


def _parquet_frames(file: InputFile) -> Iterator[pl.DataFrame]:
    try:
        scan = pl.scan_parquet(file.path or _whole(file), glob=False, hive_partitioning=False)
        rows = scan.select(pl.len()).collect().item()
        check_limit(file.origin, rows, MAX_PARQUET_ROWS, "rows")
        step = max(1_000, 2 * CHUNK_CELLS // max(1, scan.collect_schema().len()))
        for start in range(0, max(rows, 1), step):
            yield scan.slice(start, step).collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise OSError(str(error).splitlines()[0]) from None
