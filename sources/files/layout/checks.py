"""Checks that a table is one table, with one row for each symbol and day."""

import re

import polars as pl

from schemas.errors import VolmillError
from sources.files.formats.grid import Chunk
from sources.files.layout.column_names import is_price, normalise, roles_of
from sources.files.layout.price_grid import PriceGrid
from sources.files.values.dates import Dates
from sources.files.values.numbers import looks_like_number

# A few repeated days are duplicates, for validation to judge; this many are the table's nature.
_ROWS_A_DAY = 1.5
_UNDATED_ROWS_EXAMINED = 5_000
_SUMMARY = re.compile(
    r"(?:(?:grand |sub)?totals?|sum|summe|average|avg|mean|median|count|rows|highest|lowest"
    r"|m(?:in|ax)(?:imum)?|st(?:d\.? ?|andard )dev\w*)\b",
    re.I,
)
_DATE_ATTEMPT = re.compile(r"\W*(?:\d+(?:$|[-/.]|\s\w+\s\d)|[^\W\d]{3,9}\.?[-/ ]\d\d?\b)")


def check_one_row_a_day(
    table: PriceGrid,
    chunk: Chunk,
    first_series: pl.DataFrame,
    dates: dict[int, Dates],
    wanted: pl.Series | None,
) -> None:
    """Refuse intraday bars, and rows that only a column other than the symbol tells apart."""
    columns, origin = table.plan.series[0].columns, table.grid.origin

    def counts(column: pl.Series) -> tuple[int, int]:
        """The number of days, and of the column's values within days."""
        keys = first_series.select("symbol", "date").with_columns(other=column)
        for kept in (wanted, None if chunk.ragged is None else ~chunk.ragged):
            if kept is not None:
                keys = keys.with_columns(date=pl.when(kept).then("date"))
        keys = keys.drop_nulls("date").unique()
        return keys.n_unique(["symbol", "date"]), keys.height

    clock = [chunk.columns[columns["time"]]] if "time" in columns else []
    stamps = dates[columns["date"]].times if "date" in columns else None
    for times in clock + ([] if stamps is None else [stamps]):
        days, bars = counts(times) if times.n_unique() > 1 else (0, 0)
        if bars >= max(_ROWS_A_DAY * days, days + 2):
            raise VolmillError(
                f"{origin}: these are intraday bars, about {bars / days:.0f} a day. volmill takes "
                "one close a day: export daily prices."
            )
    for column in table.plan.qualifiers:
        if chunk.columns[column].n_unique() == 1:
            continue
        name = table.header.names[column] or str(column + 1)
        days, rows = counts(chunk.columns[column])
        if rows > days and ("qualifier" in roles_of(name) or rows >= _ROWS_A_DAY * days):
            commonest = str(chunk.columns[column].drop_nulls().mode().min()).strip()
            other = "" if "symbol" in columns else f', or columns = {{ symbol = "{name}" }},'
            raise VolmillError(
                f'{origin}: a symbol has several rows a day, which the column "{name}" tells '
                f'apart.\nSet filter = {{ "{name}" = "{commonest}" }}{other} for this source in '
                "volmill.toml."
            )


def structural_rows(table: PriceGrid, chunk: Chunk, rows: pl.DataFrame, is_last: bool) -> list[int]:
    """The lines that are no data: comments, the header again, and a summary below the table."""
    if table.plan.day or not rows["date"].has_nulls():
        return []
    dated = rows.filter(pl.col("date").is_not_null())["line"]
    places = (~chunk.lines.is_in(dated.unique().implode())).arg_true().tail(_UNDATED_ROWS_EXAMINED)
    last_dated = dated.sort()[-1] if dated.len() else None
    columns = [column.gather(places).cast(pl.String).to_list() for column in chunk.columns]
    header = list(map(normalise, table.header.names))
    date_column = table.columns("date")[0]
    prices = table.columns("close", "adj_close")
    found = []
    for line, *values in zip(chunk.lines.gather(places), *columns, strict=True):
        cells = [(value or "").strip() for value in values][: len(header)]
        if not any(cells):
            continue
        if list(map(normalise, cells)) == header:
            found.append(line)
        elif _is_header(cells, date_column):
            raise VolmillError(
                f"{table.grid.origin}: a second table, with other columns, starts on line {line}. "
                "Put each table in a file of its own."
            )
        elif re.match("#(?!#|N/A|REF|VALUE)", cells[0]):  # a comment, and no spreadsheet's error
            found.append(line)
        elif is_last and last_dated is not None and line > last_dated:
            whole = chunk.ragged is None or not chunk.ragged[line - chunk.lines[0]]
            priced = whole and any(looks_like_number(cells[column]) for column in prices)
            might_be_data = priced or _DATE_ATTEMPT.match(cells[date_column])
            # A ticker such as SUM or MAX with a broken date is no summary.
            label = cells[date_column] or next(filter(None, cells))
            if not might_be_data or _SUMMARY.match(label):
                found.append(line)
    if found:
        table.notes["not data"] = f"comments, headers or summaries, the last on line {found[-1]}"
    return found


def _is_header(cells: list[str], date_column: int) -> bool:
    if any(map(looks_like_number, cells)) or sum(map(bool, cells)) < 2:
        return False
    priced = any("date" in roles_of(cell) for cell in cells) and any(map(is_price, cells))
    return priced or (normalise(cells[date_column]) == "date" and all(cells))
