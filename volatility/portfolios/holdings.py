"""A portfolio's positions, with its symbols' forecasts and closes, over a span of dates."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from volatility.arrays import Flags, Floats, Ints
from volatility.portfolios.exposures import Exposures
from volatility.portfolios.paths import Paths
from volatility.screening.actions import nearest_split

CARRIED_DAYS = 30  # for which a symbol's last forecast and close stand in for newer ones
LONGEST_CLOSURE = 14  # days between two sessions of a book

_SMALLEST_SPLIT = 0.15  # as a log move; 5:4 is 0.22
_NEAR_SPLIT = 0.06
_DAYS = 1 << 32
_IS_HELD = (pl.col("value") != 0) | (pl.col("quantity") != 0)


class DatedRows:
    """Rows of `owner`, a symbol's number, and `date`, sorted by both."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self.rows = rows
        self.owners = rows["owner"].to_numpy()
        self.days = rows["date"].to_physical().to_numpy().astype(np.int64)
        self._keys = np.append(-_DAYS, self.owners * _DAYS + self.days)
        self._columns: dict[str, np.ndarray] = {}

    def find(self, symbols: Ints, day: int) -> Ints:
        """Each symbol's newest row up to a date, if it can still be carried; else -1."""
        keys = symbols * _DAYS + day
        found = self._keys.searchsorted(keys, "right") - 1
        return np.where(keys - self._keys[found] <= CARRIED_DAYS, found - 1, -1)

    def values(self, name: str, found: Ints, otherwise: float = np.nan) -> np.ndarray:
        """A numeric column at rows that were found."""
        if name not in self._columns:
            self._columns[name] = np.append(self.rows[name].to_physical().to_numpy(), otherwise)
        return self._columns[name].take(found)


@dataclass(frozen=True)
class Book:
    """The positions of one date, by symbol."""

    day: int
    rows: pl.DataFrame  # symbol, value, quantity, rate, power; `owner` and `rate_owner` number them

    @cached_property
    def stated(self) -> Exposures:
        """With the values that are stated as such, in the positions' own currencies."""
        columns = self.rows.select("value", "owner", "rate_owner", "power")
        return Exposures(*(column.to_numpy() for column in columns))

    @cached_property
    def digest(self) -> bytes:
        """The same for the same positions."""
        text = self.rows.select("symbol", "value", "quantity", "rate", "power").write_csv()
        return hashlib.blake2b(text.encode(), digest_size=16).digest()


def in_force(positions: pl.DataFrame, first: int, last: int) -> pl.DataFrame:
    """The positions that the rows of a span of dates depend on."""
    day = pl.col("date").to_physical()
    oldest = day.filter(day <= first - LONGEST_CLOSURE).max().fill_null(day.min())
    return positions.filter(day.is_between(oldest, last))


def symbols_of(positions: pl.DataFrame) -> pl.Series:
    """Those that are held, and their exchange rates, in the order that numbers them."""
    held = positions.filter(_IS_HELD)
    return pl.concat([held["symbol"], held["rate"].drop_nulls()]).unique().sort()


def priced_symbols(positions: pl.DataFrame) -> pl.Series:
    """Those whose closes the values depend on."""
    held = positions.filter(_IS_HELD)
    counted = held.filter(pl.col("quantity") != 0)["symbol"]
    return pl.concat([counted, held["rate"].drop_nulls()]).unique().sort()


class Holdings:
    """Dates are day numbers, and symbols their places in `symbols`."""

    def __init__(
        self, positions: pl.DataFrame, forecasts: pl.DataFrame, closes: pl.DataFrame
    ) -> None:
        self.symbols = symbols_of(positions)
        self.forecasts = DatedRows(self._numbered(forecasts.rename({"as_of": "date"})))
        self.closes = DatedRows(self._numbered(closes.filter(pl.col("close") > 0)))
        self._days = positions["date"].unique().sort().to_physical().to_numpy()
        held = self._numbered(positions.filter(_IS_HELD)).sort("date", "owner")
        self._held = held.with_columns(rate_owner=self._number(pl.coalesce("rate", "symbol")))
        self._bounds = held["date"].to_physical().to_numpy().searchsorted([*self._days, _DAYS])
        self._books: dict[int, Book] = {}

    def book(self, day: int) -> Book | None:
        """The one in force on a date."""
        books = self.books(day, day)
        return books[0] if books else None

    def books(self, first: int, last: int) -> list[Book]:
        """Those in force at any time from one date to another."""
        begin, end = self._days.searchsorted([first, last], "right")
        places = range(max(begin - 1, 0), end)
        for place in set(places) - self._books.keys():
            rows = self._held[self._bounds[place] : self._bounds[place + 1]]
            self._books.setdefault(place, Book(int(self._days[place]), rows))
        return [self._books[place] for place in places]

    def factors(self, day: int) -> Ints:
        """The symbols that a date's row may depend on: its P&L is of earlier positions."""
        used = np.zeros(len(self.symbols), np.bool_)
        for book in self.books(day - LONGEST_CLOSURE, day):
            used[book.stated.factors] = True
        return np.flatnonzero(used)

    def value(self, book: Book, day: int, paths: Paths) -> Exposures:
        """A book at a date's closes. A value is NaN if it needs a close that there is not."""
        stated, quantity = book.stated, book.rows["quantity"].to_numpy()
        values, counted = stated.values.copy(), quantity != 0
        if counted.any():
            symbols = stated.symbols[counted]
            shares = quantity[counted] * self._new_shares(book.day, day, paths)[symbols]
            values[counted] += shares * self.close(symbols, day)
        values *= self.close(stated.rates, day) ** stated.powers  # NaN to the power of 0 is 1
        return Exposures(values, stated.symbols, stated.rates, stated.powers)

    def close(self, symbols: Ints, day: int) -> Floats:
        """Each symbol's newest close up to a date."""
        return self.closes.values("close", self.closes.find(symbols, day))

    def priced_closes(self, day: int) -> Floats:
        """The closes that a date's row depends on; 0 for none. Forecasts know only their ratios."""
        used = np.zeros(len(self.symbols), np.bool_)
        for book in self.books(day - LONGEST_CLOSURE, day):
            used[book.stated.symbols[book.rows["quantity"].to_numpy() != 0]] = True
            used[book.stated.rates[book.stated.powers != 0]] = True
        return np.nan_to_num(self.close(np.flatnonzero(used), day))

    def _new_shares(self, after: int, day: int, paths: Paths) -> Floats:
        """What each share has become through splits: the jumps of its close that are no return."""
        rows, moves = self._jumps
        within: Flags = (self.closes.days[rows] > after) & (self.closes.days[rows] <= day)
        rows, moves = rows[within], moves[within]
        symbols, days = self.closes.owners[rows], self.closes.days[rows]
        returns = paths.returns_at(symbols, days)
        rest = moves - np.nan_to_num(returns)
        common = nearest_split(rest)
        other = np.where(np.isfinite(returns) & (np.abs(rest) > _SMALLEST_SPLIT), rest, 0)
        splits = np.where(np.abs(rest - common) < _NEAR_SPLIT, common, other)
        return np.exp(-np.bincount(symbols, splits, len(self.symbols)))

    @cached_property
    def _jumps(self) -> tuple[Ints, Floats]:
        moves = np.diff(np.log(self.closes.rows["close"].to_numpy()))
        rows = np.flatnonzero(
            (np.abs(moves) > _SMALLEST_SPLIT) & (np.diff(self.closes.owners) == 0)
        )
        return rows + 1, moves[rows]

    def _number(self, symbol: pl.Expr) -> pl.Expr:
        return symbol.cast(pl.String).cast(pl.Enum(self.symbols)).to_physical().cast(pl.Int64)

    def _numbered(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(owner=self._number(pl.col("symbol"))).sort("owner", "date")
