"""Worksheets as grids."""

import re
import zipfile
from collections.abc import Iterator
from functools import partial

import polars as pl

from schemas.errors import VolmillError
from schemas.settings.file_format import FileFormat
from sources.files.formats.grid import HEAD_ROWS, Grid, frame_chunks, head_of
from sources.files.formats.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES, check_limit

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>/]*>')


def check_workbook(origin: str, archive: zipfile.ZipFile) -> None:
    """Refuse a workbook whose sheets would not fit in memory, before any is loaded."""
    unpacked = sum(member.file_size for member in archive.infolist())
    check_limit(origin, unpacked, MAX_WORKBOOK_BYTES, "bytes in an unpacked workbook")
    for name in archive.namelist():
        if not name.startswith("xl/worksheets/"):
            continue
        # One far-off cell makes the reader allocate the whole rectangle up to it.
        width = height = 0
        with archive.open(name) as sheet:
            while block := sheet.read(1 << 22) + sheet.readline(1 << 10):
                cells = _FILLED_CELL.findall(block)
                width = max([width, *map(_column_number, {column for column, _ in cells})])
                height = max([height, *map(int, {row for _, row in cells})])
                check_limit(origin, width * height, MAX_SHEET_CELLS, "cells in a sheet")


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def sheet_grids(origin: str, content: bytes, layout: FileFormat) -> Iterator[Grid]:
    """The sheet that the settings name, else every visible one that has cells."""
    import fastexcel

    try:
        book = fastexcel.read_excel(content)
        for sheet in _chosen(origin, book.sheet_names, layout.sheet):
            load = partial(book.load_sheet, sheet, header_row=None, skip_rows=0)
            texts = load(dtypes="string")
            if texts.width and (texts.visible == "visible" or layout.sheet is not None):
                label = f"{origin}[{sheet}]" if len(book.sheet_names) > 1 else origin
                cells = _exact_cells(texts.to_polars(), load(dtypes="float").to_polars())
                yield _grid(label, sheet, cells, layout)
    except fastexcel.FastExcelError as error:
        cause = str(error).splitlines()[0]
        raise VolmillError(
            f"{origin}: the workbook cannot be opened ({cause}). Save it again, with no password."
        ) from None


def _chosen(origin: str, sheets: list[str], wanted: str | int | None) -> list[str]:
    if wanted is None:
        return sheets
    for place, sheet in enumerate(sheets, 1):
        if wanted == place or str(wanted).casefold() == sheet.casefold():
            return [sheet]
    raise VolmillError(
        f'{origin}: there is no sheet "{wanted}". Set sheet to one of: {", ".join(sheets)}.'
    )


def _exact_cells(texts: pl.DataFrame, floats: pl.DataFrame) -> pl.DataFrame:
    """As text, numbers come rounded to nine decimals; as floats, 0700 loses its zero."""
    return pl.DataFrame(
        exact.cast(pl.String).zip_with(
            (text.cast(pl.Float64, strict=False) != exact).fill_null(False), text
        )
        for text, exact in zip(texts, floats, strict=True)
    )


def _grid(origin: str, sheet: str, cells: pl.DataFrame, layout: FileFormat) -> Grid:
    head = head_of(cells, 1, HEAD_ROWS + (layout.header_row or 0))
    # A number cell never shows a trailing zero: 119.380 was typed as text.
    dot = not any(re.fullmatch(r"\d{1,3}\.\d\d0", cell) for row in head for cell in row.cells)
    chunks = partial(frame_chunks, [cells])
    return Grid(origin, "a worksheet", head, lambda shape, _: chunks(shape), dot, sheet=sheet)
