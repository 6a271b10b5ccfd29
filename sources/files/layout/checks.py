"""Checks that a table is one table, with one row for each symbol and day."""

import re

import polars as pl

from schemas.errors import VolmillError
from sources.files.formats.grid import Chunk
from sources.files.layout.column_names import is_price, normalise, roles_of
from sources.files.layout.price_grid import PriceGrid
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
    table: PriceGrid, chunk: Chunk, rows: pl.DataFrame, times: dict[int, pl.Series]
) -> None:
    """Refuse intraday bars, and rows that only a column other than the symbol tells apart.

    `times` are the date columns' times of day, where they vary. Only rows with a price count: in a
    wide table, each market may have its own hour.
    """
    columns, origin = table.plan.series[0].columns, table.grid.origin

    def counts(column: pl.Series) -> tuple[int, int]:
        """The number of symbols' days, and of the column's values within them."""
        priced = rows.filter(pl.col("problem").is_null())
        other = column.gather(priced["line"] - chunk.lines[0])
        keys = priced.select("symbol", "date").with_columns(other=other).unique()
        return keys.n_unique(["symbol", "date"]), keys.height

    clocks = [chunk.columns[columns["time"]]] if "time" in columns else []
    clocks += [times[columns["date"]]] if columns.get("date") in times else []
    for clock in clocks:
        days, bars = counts(clock) if clock.n_unique() > 1 else (0, 0)
        if bars >= max(_ROWS_A_DAY * days, days + 2):
            raise VolmillError(
                f"{origin}: these are intraday bars, about {bars / days:.0f} a day. volmill takes "
                "one close a day: export daily prices."
            )
    for column in table.plan.qualifiers:
        if len(table.plan.filters.get(column, ())) == 1 or chunk.columns[column].n_unique() == 1:
            continue
        if rows["symbol"].n_unique() == rows.height:
            break
        name = table.header.names[column] or str(column + 1)
        days, kinds = counts(chunk.columns[column])
        if kinds > days and ("qualifier" in roles_of(name) or kinds >= _ROWS_A_DAY * days):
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
