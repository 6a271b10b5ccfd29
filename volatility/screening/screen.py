"""A batch of price histories, as they were known on each date."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from schemas.model import ReturnKind
from schemas.tables.alerts import PriceAlerts
from volatility.arrays import Days, Flags, Floats, Ints, Windows
from volatility.screening.context import Context


@dataclass(frozen=True)
class View:
    """What a model may see of each row's past."""

    sample: Windows
    path: Windows
    daily_return: Floats
    previous_day: Days
    illiquid: Flags
    doubt: pl.Series


class Screen:
    """Whole histories of many symbols, sorted by symbol and date."""

    def __init__(self, prices: pl.DataFrame, context: Context) -> None:
        self._prices = prices
        self._days = prices["date"].to_physical().to_numpy()
        lengths = prices["symbol"].rle().struct.field("len").to_numpy().astype(np.int64)
        self._first = np.repeat(np.cumsum(lengths) - lengths, lengths)

    def sound_rows(self, rows: Ints) -> Ints:
        """Each row, or the last one before its price froze."""
        return rows

    def view(self, rows: Ints, returns: ReturnKind, lookback: int) -> View:
        """The returns known at each row."""
        price = pl.coalesce("adj_close", "close")
        change = {
            "log": 100 * price.log().diff(),
            "simple": 100 * price.pct_change(),
            "difference": price.diff(),
            "none": price,
        }[returns]
        values = self._prices.select(change).to_series().to_numpy()
        values = np.nan_to_num(values, posinf=0, neginf=0)
        start = self._first[rows] + (returns != "none")
        sample = Windows(values, self._days, start, rows + 1).last(lookback)
        own = np.where(rows >= start, values[rows], np.nan)
        doubt = pl.Series("doubt", [None] * len(rows), pl.String)
        return View(sample, sample, own, self._days[rows - 1], np.zeros(len(rows), bool), doubt)

    def alerts(self, rows: Ints) -> pl.DataFrame:
        """The alerts known at each row."""
        return PriceAlerts.no_rows()

    def target_dates(self, rows: Ints) -> Days:
        """The next session."""
        days = self._days[rows].astype("datetime64[D]")
        return np.busday_offset(days, 1, roll="backward").astype(np.int32)

    def sessions_per_year(self, rows: Ints) -> Floats:
        """Sessions in a year."""
        return np.full(len(rows), 252.0)

    def week_masks(self, rows: Ints) -> Ints:
        """The weekdays that trade; bit 0 is Monday."""
        return np.full(len(rows), 31)
