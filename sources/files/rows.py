"""A table's cells as rows of RAW_PRICES."""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import chain, pairwise

import polars as pl

from schemas.delivery import RAW_PRICES
from schemas.errors import VolmillError
from schemas.price_columns import CLOSE_COLUMNS, EVENT_COLUMNS, VALUE_COLUMNS
from sources.files.formats.grid import Chunk
from sources.files.layout.checks import check_one_row_a_day, structural_rows
from sources.files.layout.price_grid import PriceGrid
from sources.files.values.dates import to_dates
from sources.files.values.numbers import is_missing, mixed_marks, to_numbers
from sources.files.values.symbol_spellings import unify_spellings

_LONGEST_TEXT = 1_000
_LONGEST_HOLIDAY = 10  # days
_NO_EVENT = r"^\W*(?:[01](?:[.,]0*)?|1\s*[:/]\s*1)\W*$"
_SPREADSHEET_MARKS = re.compile(r"""^(?:'(.*?)'?|="(.*)")$""")
_FIXES = {
    "bad_date": "Set date_format or columns.date",
    "bad_number": "Set decimal or columns.close",
    "missing_close": "Set columns.close",
    "missing_symbol": "Set symbol or columns.symbol",
    "ragged_row": "Its rows do not have as many cells as its header: mend it, or set header_row",
}


def read_rows(table: PriceGrid) -> Iterator[pl.DataFrame]:
    """A table's rows in bounded chunks; VolmillError at the end if none was readable.

    A table with no rows, or none that the filter keeps, is no error: a holiday's file is like that.
    """
    reader = _Reader(table)
    readable, first = False, None
    chunks = table.chunks(as_floats=table.starts_with_dots)
    for chunk, following in pairwise(chain(chunks, [None])):
        assert chunk is not None
        rows = reader.read(chunk, is_last=following is None)
        if rows.height:
            first = first or rows.row(0, named=True)
            readable = readable or rows["problem"].has_nulls()
            yield rows
    origin = table.grid.origin
    if first and not readable:
        raise VolmillError(
            f"{origin}: no row could be read. Line {first['line']} has the problem "
            f"{first['problem']}: {first['text'][:120]}\n"
            f"{_FIXES[first['problem']]} for this source in volmill.toml."
        )
    if not first and reader.days_without_price > _LONGEST_HOLIDAY:
        raise VolmillError(
            f"{origin}: it has dates but no prices. Export it again, or set columns.close for this "
            "source in volmill.toml."
        )


def clean_text(cells: pl.Series) -> pl.Series:
    """Text without its padding, or the marks that keep a spreadsheet from eating its zeros."""
    cells = _as_text(cells)
    spellings = cells.unique()
    if not spellings.str.contains(r"^[\s'=]|[\s\x00]$|^$").any():
        return cells
    return cells.replace(
        spellings, pl.Series([_cleaned(text) or None for text in spellings], dtype=pl.String)
    )


def _as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        return cells.cast(pl.String).str.strip_suffix(".0")
    return cells.cast(pl.String)


def _cleaned(text: str | None) -> str:
    return _SPREADSHEET_MARKS.sub(r"\1\2", (text or "").rstrip("\0").strip())


class _Reader:
    """Reads one table's chunks in order."""

    def __init__(self, table: PriceGrid) -> None:
        self.table = table
        self.series = table.plan.series
        self.roles = [role for role in VALUE_COLUMNS if role == "close" or table.columns(role)]
        self.took_dots = False
        self.days_without_price = 0
        self.symbols_seen: set[str] = set()
        # A day early, so that no time zone's "today" is before it.
        self.recent = date.today() - timedelta(days=1)

    def read(self, chunk: Chunk, is_last: bool) -> pl.DataFrame:
        table, height = self.table, chunk.lines.len()
        dates = {
            column: to_dates(
                chunk.columns[column], table.layout, lambda: table.order, table.related_dates
            )
            for column in table.columns("date")
        }
        # A wide table's series are stacked, so that each step runs once however many they are.
        rows = {"line": pl.concat([chunk.lines] * len(self.series))}
        if table.plan.day:
            rows["date"] = pl.repeat(table.plan.day, height, eager=True)
        else:
            rows["date"] = pl.concat([dates[s.columns["date"]].days for s in self.series])
        rows["symbol"] = self._symbols(chunk)
        cells = {role: self._stacked(chunk, role) for role in self.roles}
        decimal = self._decimal([cells[role] for role in CLOSE_COLUMNS if role in cells])
        for role, column in cells.items():
            rows[role] = self._numbers(column, role, decimal)
        rows["origin"] = _constant(table.grid.origin, rows["line"].len())
        rows["text"] = rows["problem"] = _constant(None, rows["line"].len())
        frame = pl.DataFrame({name: rows[name] for name in RAW_PRICES if name in rows})

        wanted = self._wanted(chunk)
        kept = frame if wanted is None else frame.filter(pl.concat([wanted] * len(self.series)))
        all_read = chunk.ragged is None and not rows["date"].has_nulls()
        if all_read and self._is_plainly_valid(kept, cells):
            frame = kept
        else:
            frame = self._with_problems(frame, chunk, cells, wanted, is_last)
        if frame.is_empty():
            self.days_without_price += kept["date"].n_unique()
            return frame
        times = {column: each.times for column, each in dates.items() if each.times is not None}
        check_one_row_a_day(table, chunk, frame, times)
        if "symbol" in self.series[0].columns:
            frame = unify_spellings(frame)
        return self._under_one_symbol(frame)

    def _symbols(self, chunk: Chunk) -> pl.Series:
        height, first = chunk.lines.len(), self.series[0]
        if "symbol" in first.columns:
            return clean_text(chunk.columns[first.columns["symbol"]])
        if len(self.series) == 1:
            return _constant(first.symbol, height)
        symbols = pl.Series([series.symbol for series in self.series])
        return symbols.gather(pl.int_range(height * symbols.len(), eager=True) // height)

    def _under_one_symbol(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The `symbol` setting renames a symbol column's one series, and never merges two."""
        first = self.series[0]
        if first.symbol is None or "symbol" not in first.columns:
            return frame
        self.symbols_seen.update(frame.filter(pl.col("problem").is_null())["symbol"].drop_nulls())
        if len(self.symbols_seen) > 1:
            one, other, *_ = sorted(self.symbols_seen)
            raise VolmillError(
                f"{self.table.grid.origin}: symbol is set, but the rows name several ({one}, "
                f"{other}). Remove symbol, or set filter, for this source in volmill.toml."
            )
        return frame.with_columns(symbol=pl.lit(first.symbol))

    def _stacked(self, chunk: Chunk, role: str) -> pl.Series:
        stand_in = "adj_close" if role == "close" else role
        places = [s.columns.get(role, s.columns.get(stand_in)) for s in self.series]
        parts = [
            pl.repeat(None, chunk.lines.len(), dtype=pl.Float64, eager=True)
            if place is None
            else chunk.columns[place]
            for place in places
        ]
        if len({part.dtype for part in parts}) > 1:
            common = pl.String if any(part.dtype == pl.String for part in parts) else pl.Float64
            parts = [part.cast(common) for part in parts]
        return pl.concat(parts)

    def _decimal(self, prices: list[pl.Series]) -> str:
        texts = [cells for cells in prices if cells.dtype == pl.String]
        has_commas = any(cells.str.contains(",", literal=True).any() for cells in texts)
        if not texts or (self.table.starts_with_dots and not has_commas):
            self.took_dots = True
            return "."
        if self.took_dots and self.table.decimal != ".":
            raise mixed_marks(self.table.grid.origin)
        return self.table.decimal

    def _numbers(self, cells: pl.Series, role: str, decimal: str) -> pl.Series:
        numbers = to_numbers(cells, decimal, scaled=role == "volume")
        if role in CLOSE_COLUMNS:
            return numbers
        if role == "split" and cells.dtype == pl.String:
            ratio = cells.str.extract_groups(r"^\s*(\d+)\s*(?::|/|-?for-?)\s*(\d+)\s*$").struct
            new, old = (ratio.field(part).cast(pl.Float64) for part in "12")
            numbers = numbers.fill_null(new / old)
        if role in EVENT_COLUMNS:
            nothing = [0.0, 1.0] if role == "split" else [0.0]
            return numbers.replace([*nothing, float("nan")], None)
        total = numbers.sum()
        return numbers if total == total else numbers.fill_nan(None)

    def _wanted(self, chunk: Chunk) -> pl.Series | None:
        """The rows that the filter keeps."""
        wanted = None
        for column, values in self.table.plan.filters.items():
            cells = _as_text(chunk.columns[column])
            kept = [text for text in cells.unique() if _cleaned(text) in values]
            match = cells.is_in(kept, nulls_equal=True)
            wanted = match if wanted is None else wanted & match
        return wanted

    def _is_plainly_valid(self, rows: pl.DataFrame, cells: dict[str, pl.Series]) -> bool:
        """Whether a few sums show that no row can be rejected."""
        prices = [rows[role] for role in CLOSE_COLUMNS if role in cells]
        if any(column.has_nulls() for column in (rows["symbol"], *prices)):
            return False
        if any(cells[role].dtype == pl.String for role in EVENT_COLUMNS if role in cells):
            return False
        latest = rows["date"].max()
        return (isinstance(latest, date) and latest <= self.recent) and all(
            isinstance(least := column.min(), float) and least > 0 and column.sum() < float("inf")
            for column in prices
        )

    def _with_problems(
        self,
        frame: pl.DataFrame,
        chunk: Chunk,
        cells: dict[str, pl.Series],
        wanted: pl.Series | None,
        is_last: bool,
    ) -> pl.DataFrame:
        """The rows that hold a price or a problem, with the text of those that may be rejected."""
        height, count = chunk.lines.len(), len(self.series)
        prices = [role for role in CLOSE_COLUMNS if role in cells]
        absent = {role: is_missing(cells[role]) for role in prices}
        garbled = [pl.col(role).is_null() & ~pl.lit(absent[role]) for role in prices]
        garbled += [
            pl.col(role).is_null()
            & ~(is_missing(cells[role]) | cells[role].str.contains(_NO_EVENT))
            for role in EVENT_COLUMNS
            if role in cells and cells[role].dtype == pl.String
        ]
        ragged = pl.lit(False if chunk.ragged is None else pl.concat([chunk.ragged] * count))
        needs_symbol = self.series[0].symbol is None
        problem = pl.coalesce(
            pl.when(condition).then(pl.lit(name))
            for name, condition in {
                "ragged_row": ragged,
                "bad_date": pl.col("date").is_null(),
                "missing_symbol": pl.col("symbol").is_null() & needs_symbol,
                "bad_number": pl.any_horizontal(garbled),
                "missing_close": pl.lit(absent["close"]),
            }.items()
        )
        keep = ~pl.all_horizontal(pl.lit(flags) for flags in absent.values())
        if wanted is not None:
            keep &= pl.lit(pl.concat([wanted] * count))
        # A ragged line is one fault, however many series it cuts across.
        keep = pl.when(ragged).then(pl.int_range(pl.len()) < height).otherwise(keep)
        structural = structural_rows(self.table, chunk, frame, is_last)
        frame = frame.with_columns(pl.col(prices).fill_nan(None), problem=problem).filter(
            keep & ~pl.col("line").is_in(structural)
        )
        if count > 1:
            whole = pl.col("problem").ne_missing("ragged_row")
            frame = frame.with_columns(symbol=pl.when(whole).then("symbol"))
        doubtful = frame.select(
            pl.any_horizontal(
                pl.col("problem").is_not_null(),
                pl.col("date") > self.recent,
                *((pl.col(role) <= 0) | pl.col(role).is_infinite() for role in prices),
            ).arg_true()
        ).to_series()
        if doubtful.is_empty():
            return frame
        places = frame["line"].gather(doubtful) - chunk.lines[0]
        texts = chunk.text().str.head(_LONGEST_TEXT).gather(places)
        return frame.with_columns(text=frame["text"].scatter(doubtful, texts))


def _constant(text: str | None, count: int) -> pl.Series:
    return pl.Series([text], dtype=pl.String).new_from_index(0, count)
