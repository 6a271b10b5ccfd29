"""A batch of price histories as arrays, and the moves from each price to the next."""

from functools import cached_property
from math import log, sqrt

import numpy as np
import polars as pl

from volatility.arrays import Days, Floats, Ints
from volatility.compilation import compiled
from volatility.returns import price_moves
from volatility.screening.labels import Factors
from volatility.screening.subtracted_dividends import mend_subtracted

HUGE = 0.33  # the least log move that may be a split: 0.72x or 1.39x, so 3:2 is well past it

_DECAY = 0.94
_MOVES = 60  # that set the usual move
_UNKNOWN_MOVE = 0.03
_RARE = 4  # up to this many huge moves among them are outliers; more are usual for the symbol


class Histories:
    """Prices of many symbols, sorted by symbol and date. A row is a position in them."""

    def __init__(self, prices: pl.DataFrame) -> None:
        if "adj_close" not in prices.columns:
            prices = prices.with_columns(adj_close=pl.lit(None, pl.Float64))
        self._prices = prices
        self.days: Days = prices["date"].to_physical().to_numpy()
        self.close: Floats = prices["close"].cast(pl.Float64).to_numpy()
        lengths = prices["symbol"].to_physical().rle().struct.field("len").to_numpy()
        self.bounds: Ints = np.concatenate(([0], np.cumsum(lengths, dtype=np.int64)))
        self.symbols = prices["symbol"].gather(self.bounds[:-1]).cast(pl.String)
        self.moves = price_moves(prices, self.bounds[:-1])
        self.subtracted: Ints = np.zeros(0, np.int64)  # rows with dividends subtracted
        if self.moves["adj_close"].null_count() < len(prices):
            self._mend_subtracted()
        self.ratio: Floats = self.moves["ratio"].to_numpy()
        # Copies are writable and views are not; numba would compile everything for each.
        self.days.flags.writeable = self.close.flags.writeable = self.ratio.flags.writeable = False

    def _mend_subtracted(self) -> None:
        close, adjusted = self.close.view(), self.moves["adj_close"].to_numpy()
        close.flags.writeable = adjusted.flags.writeable = False
        self.subtracted, ratios = mend_subtracted(self.bounds, close, adjusted)
        if len(ratios):
            self.moves = self.moves.with_columns(
                self.moves["ratio"].scatter(self.subtracted, ratios)
            )

    def owners(self, rows: Ints) -> Ints:
        """Each row's position in `symbols`."""
        return np.searchsorted(self.bounds, rows, "right") - 1

    def firsts(self, rows: Ints) -> Ints:
        """The first row of each row's symbol."""
        return self.bounds[self.owners(rows)]

    def has(self, column: str) -> bool:
        """Whether the prices come with this optional column."""
        return column in self._prices.columns

    def column(self, name: str, rows: Ints | None = None) -> Floats:
        """A column, or its values at rows in an array of any shape; NaN where there is none."""
        if rows is None:
            return self._prices[name].cast(pl.Float64).to_numpy()
        if not self.has(name):
            return np.full(rows.shape, np.nan)
        series = self.moves[name] if name == "adj_close" else self._prices[name]
        if series.n_chunks() == 1 and not series.has_nulls():  # a view, and ten times as quick
            return series.to_numpy()[rows].astype(np.float64)
        return series.gather(rows.ravel()).cast(pl.Float64).to_numpy().reshape(rows.shape)

    def search(self, owners: np.ndarray, days: np.ndarray) -> Ints:
        """Each owner's first row on or after the day beside it, or one past its last."""
        return _search(self.days, self.bounds, owners.astype(np.int64), days.astype(np.int64))

    def locate(self, facts: pl.DataFrame) -> pl.DataFrame:
        """The facts about these symbols, in order, with `owner`, `row` and `priced`.

        `row` is as in `search`; `priced` says whether it has that very date.
        """
        owners = self.symbols.to_frame("symbol").with_row_index("owner")
        found = facts.with_columns(pl.col("symbol").cast(pl.String)).join(owners, on="symbol")
        found = found.sort("owner", "date", maintain_order=True)
        owner, days = found["owner"].to_numpy(), found["date"].to_physical().to_numpy()
        rows = self.search(owner, days)
        priced = self.days[np.minimum(rows, self.bounds[owner + 1] - 1)] == days
        return found.with_columns(pl.col("owner").cast(pl.Int64), row=rows, priced=priced)

    def usual_moves(self, rows: Ints) -> Floats:
        """The size of a day's log move just before each row."""
        return _usual_moves(self.ratio, rows, self.firsts(rows))

    @cached_property
    def without_ratio(self) -> Ints:
        """The rows whose move starts or ends at a price that is not positive."""
        return np.flatnonzero(np.isnan(self.ratio))

    @cached_property
    def changes_of_basis(self) -> Factors:
        """Where the level passes between adjusted and plain closes, the step this alone makes."""
        rows = np.flatnonzero(np.diff(self.moves["adj_close"].is_null().to_numpy())) + 1
        rows = rows[(rows > self.firsts(rows)) & (self.close[rows] * self.close[rows - 1] > 0)]
        level = self.moves["level"].to_numpy()
        step = level[rows] / self.close[rows] * self.close[rows - 1] / level[rows - 1]
        return Factors(rows, step, step)


@compiled()
def _search(days: Days, bounds: Ints, owners: Ints, wanted: Ints) -> Ints:
    rows = bounds[owners]
    for index, owner in enumerate(owners):
        rows[index] += np.searchsorted(days[bounds[owner] : bounds[owner + 1]], wanted[index])
    return rows


@compiled()
def _usual_moves(ratio: Floats, rows: Ints, firsts: Ints) -> Floats:
    """An exponentially weighted root mean square that passes over zeros and rare huge moves."""
    usual = np.empty(len(rows))
    for index in range(len(rows)):
        weight, weights, squares, huge_squares, seen, huge = 1.0, 0.0, 0.0, 0.0, 0, 0
        row = rows[index] - 1
        while row > max(firsts[index], rows[index] - 5 * _MOVES) and seen < _MOVES:
            move = abs(log(ratio[row]))
            if move > 1e-6:
                if move < HUGE:
                    squares += weight * move * move
                else:
                    huge_squares += weight * min(move, 1.0) ** 2
                    huge += 1
                weights += weight
                weight *= _DECAY
                seen += 1
            row -= 1
        if huge > _RARE:
            squares += huge_squares
        guess = weight if seen < 10 else 0.0
        usual[index] = max(sqrt((squares + guess * _UNKNOWN_MOVE**2) / (weights + guess)), 1e-4)
    return usual
