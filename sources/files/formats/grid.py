"""A table of cells, whatever held it: text, a worksheet or a typed frame."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl
import polars.selectors as cs

from sources.files.formats.limits import MAX_COLUMNS, check_limit
from sources.files.values.dates import without_impossible_dates

HEAD_ROWS = 100
CHUNK_CELLS = 2_000_000
_NO_CELLS = cs.nested() | cs.binary() | cs.object() | cs.duration()


class Row(NamedTuple):
    """One of a table's first rows, as stripped text."""

    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        """The cell in that column, empty if the row is too short."""
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Shape:
    """Where the data rows start, and what a whole one looks like."""

    first_line: int
    width: int  # a filled cell past this many columns makes a row ragged
    usual_count: int  # of cells in a row; never less than the width
    counts: Collection[int]  # that a sound row may have


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows."""

    columns: list[pl.Series]
    lines: pl.Series
    text: Callable[[], pl.Series]  # the rows as they came; costly, so made on demand
    ragged: pl.Series | None = None


@dataclass(frozen=True)
class Grid:
    """Cells that can be read any number of times."""

    origin: str
    kind: str
    head: list[Row]
    # The columns in the second argument may come as floats, if they hold only bare numbers.
    chunks: Callable[[Shape, frozenset[int]], Iterator[Chunk]]
    # Whether the format itself makes 119.381 a decimal.
    implies_dot: bool = False
    typed: bool = False  # whether the format itself names the columns
    sheet: str | None = None


def head_of(frame: pl.DataFrame, first_line: int, most: int) -> list[Row]:
    """A frame's first rows, without the empty ones."""
    rows = (
        Row(line, ["" if cell is None else str(cell).strip() for cell in cells])
        for line, cells in enumerate(frame.head(most).iter_rows(), first_line)
    )
    return [row for row in rows if any(row.cells)]


def frame_chunks(frames: Iterable[pl.DataFrame], shape: Shape) -> Iterator[Chunk]:
    """Frames as chunks, their rows counted from 1."""
    start = 1
    for frame in frames:
        for piece in frame.iter_slices(max(1, CHUNK_CELLS // frame.width)):
            rows = piece.slice(max(0, shape.first_line - start))
            start += piece.height
            if rows.height:
                yield _frame_chunk(rows, start - rows.height)


def _frame_chunk(rows: pl.DataFrame, first_line: int) -> Chunk:
    def text() -> pl.Series:
        cells = pl.all().cast(pl.String).fill_null("")
        return rows.select(pl.concat_str(cells, separator=",")).to_series()

    lines = pl.int_range(first_line, first_line + rows.height, eager=True)
    return Chunk(rows.get_columns(), lines, text)


def frame_grid(origin: str, kind: str, frames: Callable[[], Iterable[pl.DataFrame]]) -> Grid:
    """Typed frames as a grid. `frames` gives at least one, which may have no rows."""

    def plain() -> Iterator[pl.DataFrame]:
        for frame in frames():
            check_limit(origin, frame.width, MAX_COLUMNS, "columns")
            yield pl.DataFrame([_plain(column) for column in frame.drop(_NO_CELLS)])

    first = next(plain())
    head = [Row(0, [column.strip() for column in first.columns]), *head_of(first, 1, 30)]
    return Grid(origin, kind, head, lambda shape, _: frame_chunks(plain(), shape), True, typed=True)


def _plain(column: pl.Series) -> pl.Series:
    if column.dtype.is_decimal():
        # By way of text, which gives the nearest float.
        return column.cast(pl.String).cast(pl.Float64)
    if column.dtype in (pl.Date, pl.Datetime):
        return without_impossible_dates(column)
    return column if column.dtype.is_numeric() else column.cast(pl.String)
