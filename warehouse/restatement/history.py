"""One symbol's prices as arrays, for the few symbols whose deliveries need a closer look."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from warehouse.restatement.comparison import Flags, Floats
from warehouse.store.database import VALUES

CLOSE, ADJUSTED, VOLUME, SPLIT = (
    VALUES.index(name) for name in ("close", "adj_close", "volume", "split")
)
PER_SHARE = [VALUES.index(name) for name in ("close", "high", "low", "previous_close", "dividend")]
EVENTS = [VALUES.index(name) for name in ("split", "dividend")]

Indices = NDArray[np.intp]


def whole_adjusted_closes(close: Floats, adjusted: Floats) -> Floats:
    """Carry the adjustment over days that lack one: a switch to the close would be a return."""
    known = np.flatnonzero(~np.isnan(adjusted) & (close != 0))
    if not len(known):
        return close
    source = known[np.maximum(np.searchsorted(known, np.arange(len(close)), "right") - 1, 0)]
    return np.where(np.isnan(adjusted), close * adjusted[source] / close[source], adjusted)


@dataclass
class History:
    """Rows in date order. NaN stands for a missing value."""

    days: NDArray[np.int32]
    values: Floats  # a column for each of VALUES
    origins: NDArray[np.int32]

    @classmethod
    def of(cls, rows: pl.DataFrame) -> Self:
        """A copy of rows that have `date`, `origin_id` and any of VALUES."""
        values = np.full((rows.height, len(VALUES)), np.nan, order="F")
        for index, name in enumerate(VALUES):
            if name in rows.columns:
                values[:, index] = rows[name].to_numpy()
        days, origins = rows["date"].to_physical(), rows["origin_id"]
        return cls(days.to_numpy(writable=True), values, origins.to_numpy(writable=True))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """The parts, end to end."""
        return cls(
            np.concatenate([part.days for part in parts]),
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.origins for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.days)

    def __getitem__(self, rows: slice | Indices | Flags) -> "History":
        return History(self.days[rows], self.values[rows], self.origins[rows])

    def frame(self) -> pl.DataFrame:
        """The inverse of `of`."""
        values = pl.DataFrame(
            {name: self.values[:, index] for index, name in enumerate(VALUES)}, nan_to_null=True
        )
        return values.with_columns(date=pl.Series(self.days).cast(pl.Date), origin_id=self.origins)

    def modelled(self) -> Floats:
        """The prices that returns are taken from."""
        return whole_adjusted_closes(self.values[:, CLOSE], self.values[:, ADJUSTED])

    def scale(self, column: int, factor: float, rows: Flags | slice) -> None:
        """Put the adjusted close, or the close and all that goes with it, on another basis."""
        for each in PER_SHARE if column == CLOSE else [ADJUSTED]:
            self.values[rows, each] *= factor
        if column == CLOSE:
            self.values[rows, VOLUME] /= factor
