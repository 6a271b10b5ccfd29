"""Tables as an Excel workbook, written row by row so that memory stays small."""

from collections.abc import Iterable, Mapping
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
import polars.selectors as cs
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from schemas.errors import VolmillError

MOST_ROWS = 1_048_575  # under the header
_LONGEST_NAME = 31  # of a sheet
_FIRST_DAY = date(1900, 3, 1)  # Excel's calendar has no earlier year, and a 29 February 1900
_INSTEAD = "Export it to Parquet, CSV or a database instead."


def check_fits(name: str, rows: int) -> None:
    """Refuse a table that a sheet cannot hold."""
    if rows > MOST_ROWS:
        raise VolmillError(f"{name} has {rows:,} rows, and a sheet holds {MOST_ROWS:,}. {_INSTEAD}")


def write_workbook(path: Path, sheets: Mapping[str, Iterable[pl.DataFrame]]) -> None:
    """A sheet for each table, from its frames. Times are in UTC."""
    with TemporaryDirectory() as scratch:
        options = {"constant_memory": True, "use_zip64": True, "nan_inf_to_errors": True}
        book = Workbook(path, options | {"tmpdir": scratch})
        try:
            for name, frames in sheets.items():
                _write_sheet(book, name, frames)
        finally:
            try:
                book.close()
            except FileCreateError as error:
                raise OSError(str(error)) from None


def _write_sheet(book: Any, name: str, frames: Iterable[pl.DataFrame]) -> None:
    sheet, row = book.add_worksheet(name[:_LONGEST_NAME]), 0
    for index, frame in enumerate(frames):
        if index == 0:
            _write_header(book, sheet, frame.schema)
        for values in frame.with_columns(cs.datetime().dt.replace_time_zone(None)).iter_rows():
            row += 1
            for column, value in enumerate(values):
                if isinstance(value, str) or (type(value) is date and value < _FIRST_DAY):
                    # `write` would make formulas and links of some texts.
                    if sheet.write_string(row, column, str(value)):
                        raise VolmillError(
                            f"{name}.{frame.columns[column]} has a text of {len(str(value)):,} "
                            f"characters, and a cell holds 32,767. {_INSTEAD}"
                        )
                elif value is not None:
                    sheet.write(row, column, value)
    sheet.autofilter(0, 0, row, frame.width - 1)


def _write_header(book: Any, sheet: Any, schema: pl.Schema) -> None:
    looks = {pl.String: "@", pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss"}
    bold = book.add_format({"bold": True})
    for column, (name, dtype) in enumerate(schema.items()):
        look = looks.get(dtype.base_type(), "General")
        width = max(len(name), len(look), 9) + 3
        sheet.set_column(column, column, width, book.add_format({"num_format": look}))
        sheet.write_string(0, column, name, bold)
    sheet.freeze_panes(1, 0)
