"""Small files of rows about a symbol and a date, which people write by hand."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from schemas.errors import VolmillError
from schemas.settings.file_format import FileFormat
from sources.files.side_tables import read_cells
from sources.files.values.dates import parse_dates

FORMULA_START = r"[=+\-@]"  # a spreadsheet would run such text, unless an apostrophe leads it


def read_dated_rows(
    path: Path,
    layout: str,
    aliases: Mapping[str, str],
    dated: bool = True,
    file_format: FileFormat | None = None,
) -> pl.DataFrame:
    """`line`, `symbol` and `date`, and the other columns as text. Blank rows are dropped."""
    cells = read_cells(path, file_format)
    for alias, name in {"ticker": "symbol", **aliases}.items():
        if (found := headers_like(cells, alias)) and name not in cells.columns:
            cells = cells.rename({found[0]: name})
    for name in "symbol", "date":
        if name not in cells.columns:
            raise VolmillError(f"{path}: no {name} column. Its first line should be {layout}")
    text = pl.exclude("line")
    cells = cells.with_columns(text.str.strip_chars().replace("", None))
    cells = cells.filter(pl.any_horizontal(text.is_not_null()))
    refuse(path, cells, cells["symbol"].is_null(), "symbol", "a symbol")
    dates = read_dates(path, cells, "date", dated, file_format.date_format if file_format else None)
    return cells.with_columns(as_typed("symbol"), date=dates)


def headers_like(cells: pl.DataFrame, *names: str) -> list[str]:
    """The columns of these names, whose words may be run together, as in BuySell."""
    letters = {name.replace("_", "") for name in names}
    return [header for header in cells.columns if header.replace("_", "") in letters]


def as_typed(column: str) -> pl.Expr:
    """Text without the apostrophe that keeps it from being a formula."""
    return pl.col(column).str.replace(f"^'({FORMULA_START})", "$1")


def read_dates(
    path: Path, cells: pl.DataFrame, column: str, required: bool, date_format: str | None = None
) -> pl.Series:
    """A column of dates, in which a cell may be empty unless it is `required`."""
    dates = parse_dates(cells[column], str(path), date_format)
    bad = dates.is_null() & (cells[column].is_not_null() | required)
    refuse(path, cells, bad, column, "a date such as 2024-03-28")
    return dates


def refuse(path: Path, cells: pl.DataFrame, bad: pl.Series, column: str, wanted: str) -> None:
    """Stop at the first bad cell: to pass over it would quietly change a forecast."""
    if bad.any():
        line, text = cells.filter(bad).select("line", column).row(0)
        raise VolmillError(f'{path}, line {line}: {column} is "{text or ""}". Write {wanted}.')


def refuse_conflicts(path: Path, rows: pl.DataFrame, column: str) -> None:
    """Stop where one symbol and date have two values in a column."""
    differing = rows.drop_nulls(column).filter(pl.col(column).n_unique().over("symbol", "date") > 1)
    if len(differing):
        symbol, day = differing.select("symbol", "date").row(0)
        lines = differing.filter(symbol=symbol, date=day)["line"].cast(pl.String)
        raise VolmillError(
            f"{path}, lines {' and '.join(lines)}: {symbol} has more than one {column} on {day}. "
            "Keep the right one."
        )
