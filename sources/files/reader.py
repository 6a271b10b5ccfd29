"""Files, replies and frames as deliveries."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import cast

import polars as pl

from schemas.delivery import Delivery
from schemas.errors import VolmillError
from schemas.settings.file_format import FileFormat
from sources.files.formats.containers import InputFile, disk_file, reply_file, unpacked
from sources.files.formats.grid import frame_grid
from sources.files.layout.price_grid import Families, PriceGrid, open_tables, table_of
from sources.files.rows import read_rows

SMALL_FILE_BYTES = 4_000_000
CHUNK_ROWS = 500_000
BATCH_ROWS = 1_000_000  # of small files; each delivery costs the store some forty queries


def tables_in(file: InputFile, layout: FileFormat, families: Families) -> Iterator[PriceGrid]:
    """Each price table in a file. A table can be read until the next is asked for."""
    with unpacked(file) as members:
        for member in members:
            for table in open_tables(member, layout):
                table.families = families
                yield table


@dataclass
class _SmallFile:
    """A small file, read to its end."""

    path: Path
    rows: pl.DataFrame
    guessed: set[str]
    symbols: set[str]

    @cached_property
    def span(self) -> tuple[int, int]:
        days = self.rows["date"].to_physical()
        return cast(int, days.min()), cast(int, days.max())

    def overlaps(self, other: "_SmallFile") -> bool:
        shares_days = self.span[0] <= other.span[1] and other.span[0] <= self.span[1]
        return shares_days and not self.symbols.isdisjoint(other.symbols)


@dataclass
class _Batch:
    """Small files that can be stored together with the same result as one by one."""

    files: list[_SmallFile] = field(default_factory=list)
    symbols: set[str] = field(default_factory=set)
    guessed: set[str] = field(default_factory=set)
    height: int = 0

    def admits(self, file: _SmallFile) -> bool:
        alike = file.rows.columns == self.files[0].rows.columns
        if not alike or self.height + file.rows.height > BATCH_ROWS:
            return False
        if self.symbols.isdisjoint(file.symbols):
            return True
        # The store may refuse a guessed symbol, and takes a later file's price as a correction.
        in_doubt = self.guessed & file.symbols or file.guessed & self.symbols
        return not in_doubt and not any(map(file.overlaps, self.files))

    def add(self, file: _SmallFile) -> None:
        self.files.append(file)
        self.symbols |= file.symbols
        self.guessed |= file.guessed
        self.height += file.rows.height

    def delivery(self) -> Delivery:
        rows = pl.concat([file.rows for file in self.files]).rechunk()
        return Delivery([rows], frozenset(self.guessed), tuple(file.path for file in self.files))


def read_files(
    paths: Sequence[Path], layout: FileFormat, base: Path
) -> Iterator[Delivery | VolmillError]:
    """The files' prices, in order. Small files come together, once each has proved readable.

    Small files with no rows, or none that the filter keeps, come last, with no chunks.
    """
    batch = _Batch()
    families: Families = {}
    empty: list[Path] = []
    for path in paths:
        try:
            read = _read_file(path, disk_file(path, base), layout, families)
        except VolmillError as error:
            yield error
            continue
        if read is None:
            empty.append(path)
            continue
        if batch.files and (isinstance(read, Delivery) or not batch.admits(read)):
            yield batch.delivery()
            batch = _Batch()
        if isinstance(read, Delivery):
            yield read
        else:
            batch.add(read)
    if batch.files:
        yield batch.delivery()
    if empty:
        yield Delivery([], paths=tuple(empty))


def _read_file(
    path: Path, file: InputFile, layout: FileFormat, families: Families
) -> _SmallFile | Delivery | None:
    frames: list[pl.DataFrame] = []
    guessed: set[str] = set()
    symbols: set[str] = set()
    # Packed files are judged by their rows, since their size says little.
    small, height = file.size <= SMALL_FILE_BYTES, 0
    for table in tables_in(file, layout, families):
        guessed |= table.plan.guessed_symbols
        named = {series.symbol for series in table.plan.series if series.symbol}
        for rows in read_rows(table) if small else ():
            height += rows.height
            if height > CHUNK_ROWS:
                small = False
                break
            frames.append(rows)
            symbols.update(named or rows["symbol"].drop_nulls().unique().to_list())
    if small and not frames:
        return None
    if small:
        return _SmallFile(path, pl.concat(frames, how="diagonal"), guessed, symbols)
    stream = (rows for table in tables_in(file, layout, families) for rows in read_rows(table))
    return Delivery(_in_chunks(stream), frozenset(guessed), (path,))


def _in_chunks(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    waiting, height = [], 0
    for frame in frames:
        waiting.append(frame)
        height += frame.height
        if height >= CHUNK_ROWS:
            yield pl.concat(waiting, how="diagonal")
            waiting, height = [], 0
    if waiting:
        yield pl.concat(waiting, how="diagonal")


def _delivery(tables: Iterable[PriceGrid]) -> Delivery:
    frames: list[pl.DataFrame] = []
    guessed: set[str] = set()
    for table in tables:
        frames += read_rows(table)
        guessed |= table.plan.guessed_symbols
    return Delivery(list(_in_chunks(frames)), frozenset(guessed))


def read_reply(content: bytes, origin: str, layout: FileFormat) -> Delivery:
    """The prices in an HTTP reply, read to their end. A bare header gives no chunks."""
    return _delivery(tables_in(reply_file(content, origin), layout, {}))


def read_frame(frame: pl.DataFrame, origin: str, layout: FileFormat) -> Delivery:
    """The prices in a typed frame, such as a query's result, with its rows counted from 1."""
    grid = frame_grid(origin, "a frame", lambda: [frame])
    return _delivery([table_of(grid, InputFile(origin, origin, 0, io.BytesIO), layout)])
