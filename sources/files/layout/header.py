"""Where the table is: its header rows, the titles above them, and its first data row."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from schemas.errors import VolmillError
from schemas.price_columns import VALUE_COLUMNS
from schemas.settings.file_format import FileFormat
from sources.files.formats.grid import Grid, Row, Shape
from sources.files.layout.column_names import is_price, normalise, roles_of, split_compound
from sources.files.values.date_spellings import looks_like_date, read_formatted
from sources.files.values.numbers import MISSING, looks_like_number

_SAMPLE_ROWS = 20
LEADING_COLUMNS = 40  # searched for a date; a wide table has its own among the first
_EXTRA_HEADER_ROWS = 3
_ROWS_OF_NOTES = 12
_SURE = 4  # the merit of a row that names a price, and a date or a symbol


@dataclass(frozen=True)
class Header:
    """The rows around the column names."""

    row: Row  # on line 0, with empty names, if the table has none
    above: list[Row]
    below: list[Row]  # further header rows, such as yfinance's tickers
    sample: list[Row]  # the first data rows
    shape: Shape

    @cached_property
    def names(self) -> list[str]:
        """One for each column."""
        return [self.row.cell(column) for column in range(self.shape.width)]

    def values(self, column: int) -> list[str]:
        """A column's first filled cells."""
        return [cell for row in self.sample if (cell := row.cell(column))]


def is_date(cell: str, layout: FileFormat) -> bool:
    """Whether a cell is a date, as the settings spell them or in any usual way."""
    as_set = layout.date_format and read_formatted(cell, layout.date_format).day_first
    return bool(as_set) or looks_like_date(cell)


def find_header(grid: Grid, layout: FileFormat) -> Header:
    """The header that the format or the settings fix, else the one that the cells suggest."""
    rows = grid.head
    if grid.typed:
        return header_at(rows, 0, 1)
    if layout.header_row == 0:
        return _headless(rows)
    if layout.header_row:
        index = next((i for i, row in enumerate(rows) if row.line == layout.header_row), None)
        if index is None:
            raise VolmillError(
                f"{grid.origin}: line {layout.header_row} is empty. Set header_row to the line "
                "that holds the column names."
            )
    else:
        index = _named_row(rows, layout)
    if index is None:
        first = next((i for i, row in enumerate(rows) if is_data(row, layout)), None)
        if first is None:
            raise VolmillError(
                f"{grid.origin}: no table of dates and prices was found. If there is one, set "
                "header_row, columns or date_format for this source in volmill.toml."
            )
        index = _row_of_symbols(rows, first, layout)
        if index is None:
            return _headless(rows[first:])
        if index < first - 1:
            return header_at(rows, index, first)
    start = index + 1
    while start < min(len(rows), index + 1 + _EXTRA_HEADER_ROWS) and _is_label(rows[start], layout):
        start += 1
    return header_at(rows, index, start)


def _has_date(row: Row, layout: FileFormat) -> bool:
    return any(is_date(cell, layout) for cell in row.cells[:LEADING_COLUMNS])


def is_data(row: Row, layout: FileFormat) -> bool:
    """Whether a row holds a date and a number."""
    others = (cell for cell in row.cells if cell and not is_date(cell, layout))
    return _has_date(row, layout) and any(
        looks_like_number(cell) or cell.lower() in MISSING for cell in others
    )


def _is_label(row: Row, layout: FileFormat) -> bool:
    """Whether a row below the names carries tickers or units, rather than garbled data."""
    first, filled = row.cells[0], [cell for cell in row.cells if cell]
    if _has_date(row, layout) or any(character.isdigit() for character in first):
        return False
    if normalise(first) in ("ticker", "tickers", "symbol", "symbols", "date", "datetime"):
        return True
    if not first and len(set(filled)) == 1 < len(filled) and filled[0].isdigit():
        return True  # a ticker such as 7203, under each field
    return filled != [first] and not any(map(looks_like_number, filled))


def _named_row(rows: list[Row], layout: FileFormat) -> int | None:
    """The row above the data that is most like a header."""
    merits = {}
    for index, row in enumerate(rows):
        if not is_data(row, layout):
            merits[index] = _merit(row, layout)
        elif max(merits.values(), default=0) >= _SURE or all(
            is_data(below, layout) for below in rows[index + 1 : index + 3]
        ):
            break
    best = max(merits, key=lambda i: (merits[i], sum(map(bool, rows[i].cells)), -i), default=None)
    if best is None or not merits[best]:
        return None
    # A weak match is a title if it is too narrow for the numbers below it.
    below = rows[best + 1 : best + 2 + _EXTRA_HEADER_ROWS]
    data = next((row for row in below if any(map(looks_like_number, row.cells[1:]))), None)
    if merits[best] < _SURE and data and _filled_width(rows[best]) < _filled_width(data) - 1:
        return None
    return best


def _merit(row: Row, layout: FileFormat) -> int:
    """How like a header a row is, by the settings' names, a price's name and a date's."""
    cells = [cell for cell in row.cells if cell]
    if _filled_width(row) < 2 or _has_date(row, layout):
        return 0
    roles = [roles_of(cell) for cell in cells]
    dated = any("date" in found for found in roles)
    keyed = dated or any("symbol" in found for found in roles)
    fields = sum(bool(VALUE_COLUMNS.keys() & found.keys()) for found in roles)
    priced = any(map(is_price, cells if keyed else row.cells[1:]))
    compound = dated and len(cells) > 1 and split_compound(cells[1]) is not None
    wanted = {normalise(name) for name in layout.columns.values() if isinstance(name, str)}
    as_set = bool(wanted) and wanted <= set(map(normalise, cells))
    sure = priced and (keyed or fields > 1)
    return _SURE * (2 * as_set + sure) + 2 * (priced or compound) + (dated and len(cells) > 1)


def _filled_width(row: Row) -> int:
    return next((place for place in range(len(row.cells), 0, -1) if row.cells[place - 1]), 0)


def _row_of_symbols(rows: list[Row], first_data: int, layout: FileFormat) -> int | None:
    """Of the rows above the data that could name its columns, the likeliest.

    Statistical offices and Datastream put units and other notes between the names and the data.
    """
    needed = max(1, sum(map(bool, rows[first_data].cells)) - 1)
    candidates = [
        index
        for index in range(max(0, first_data - _ROWS_OF_NOTES), first_data)
        if sum(map(bool, rows[index].cells)) >= needed
        and _filled_width(rows[index]) > 1
        and not _has_date(rows[index], layout)
    ]
    labelled = [
        (r["symbol"], i) for i in candidates if "symbol" in (r := roles_of(rows[i].cells[0]))
    ]
    if labelled:
        return min(labelled)[1]
    cornered = (index for index in candidates if not rows[index].cells[0])
    return next(cornered, max(candidates, default=None))


def _headless(rows: list[Row]) -> Header:
    count = Counter(len(row.cells) for row in rows[:_SAMPLE_ROWS]).most_common(1)[0][0]
    shape = Shape(rows[0].line, count, count, {count})
    return Header(Row(0, [""] * count), [], [], rows[:_SAMPLE_ROWS], shape)


def header_at(rows: list[Row], index: int, start: int) -> Header:
    """The header whose names are in `rows[index]` and whose data begins at `rows[start]`."""
    row, sample = rows[index], rows[start : start + _SAMPLE_ROWS]
    counts = Counter(len(data.cells) for data in sample if len(data.cells) > 1)
    usual = max(counts, key=lambda n: (counts[n], n == len(row.cells)), default=len(row.cells))
    whole = [data for data in sample if len(data.cells) == usual]
    # R's write.table starts each row with its number, which has no header.
    numbered = all(data.cells[0] == str(n) and data.cells[-1] for n, data in enumerate(whole, 1))
    if usual == len(row.cells) + 1 and numbered:
        row = Row(row.line, ["", *row.cells])
    width = max(map(_filled_width, [row, *rows[index + 1 : start]]))
    wider = sum(_filled_width(data) > width for data in whole)
    if usual <= len(row.cells) and 2 * wider > len(whole):
        width = len(row.cells)  # columns with data but no name
    sound = {width, len(row.cells)}
    # Rows may all leave out a last column of remarks, or all end in a separator.
    if usual < width:
        if not any(roles_of(name) for name in row.cells[usual:]):
            sound.add(usual)
    elif 2 * sum(_filled_width(data) <= width for data in whole) > len(whole):
        sound.add(usual)
    last = rows[start - 1]
    first_line = sample[0].line if sample else last.line + 1 + "".join(last.cells).count("\n")
    shape = Shape(first_line, width, max(usual, width) if usual in sound else width, sound)
    return Header(row, rows[:index], rows[index + 1 : start], sample, shape)
