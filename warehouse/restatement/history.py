"""One symbol's prices as arrays, for the few symbols whose stored prices a delivery changes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from schemas.price_columns import BAR_COLUMNS, EVENT_COLUMNS, VALUE_COLUMNS
from warehouse.restatement.comparison import Flags, Floats
from warehouse.store.price_rows import spans

_PLACE = list(VALUE_COLUMNS).index
CLOSE, ADJUSTED, VOLUME, SPLIT = map(_PLACE, ("close", "adj_close", "volume", "split"))
# A split scales all of these as it does the close.
PER_SHARE = [place for place in range(len(VALUE_COLUMNS)) if place not in (ADJUSTED, VOLUME, SPLIT)]
EVENTS, BARS = list(map(_PLACE, EVENT_COLUMNS)), list(map(_PLACE, BAR_COLUMNS))

Indices = NDArray[np.intp]


def whole_adjusted_closes(close: Floats, adjusted: Floats) -> Floats:
    """Carry the adjustment over days that lack one: a switch to the close would be a return."""
    known = np.flatnonzero(~np.isnan(adjusted) & (close != 0))
    if not len(known):
        return close
    source = known[np.maximum(np.searchsorted(known, np.arange(len(close)), "right") - 1, 0)]
    return np.where(np.isnan(adjusted), close * adjusted[source] / close[source], adjusted)


def slices(rows: pl.DataFrame) -> dict[int, slice]:
    """Where each symbol's rows lie, in rows that are grouped by `symbol_id`."""
    return {key: slice(at, at + n) for key, at, n in zip(*spans(rows["symbol_id"]), strict=True)}


@dataclass
class History:
    """Rows in date order. NaN stands for a missing value."""

    days: NDArray[np.int32]
    values: Floats  # a column for each of VALUE_COLUMNS
    origins: NDArray[np.int32]

    @classmethod
    def of(cls, rows: pl.DataFrame, columns: Collection[str] = VALUE_COLUMNS) -> Self:
        """A copy of rows that have `date`, `origin_id` and any of `columns`."""
        values = np.full((rows.height, len(columns)), np.nan, order="F")
        for index, name in enumerate(columns):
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

    @property
    def dates(self) -> NDArray[np.datetime64]:
        """The days as dates."""
        return self.days.astype("M8[D]")

    @property
    def keys(self) -> Indices:
        """Each row's origin and day, as one number."""
        return (self.origins.astype(np.intp) << 32) + self.days

    def frame(self, columns: Collection[str] = VALUE_COLUMNS) -> pl.DataFrame:
        """The inverse of `of`."""
        values = pl.DataFrame(
            {name: self.values[:, index] for index, name in enumerate(columns)},
            nan_to_null=True,
        )
        return values.with_columns(date=self.dates, origin_id=self.origins)

    def modelled(self) -> Floats:
        """The prices that returns are taken from."""
        return whole_adjusted_closes(self.values[:, CLOSE], self.values[:, ADJUSTED])

    def scale(self, column: int, factor: float, rows: Flags) -> None:
        """Put the adjusted close, or the close and all that goes with it, on another basis."""
        for each in PER_SHARE if column == CLOSE else [ADJUSTED]:
            self.values[rows, each] *= factor
        if column == CLOSE:
            self.values[rows, VOLUME] /= factor


def frame_of(
    histories: Mapping[int, History], columns: Collection[str] = VALUE_COLUMNS
) -> pl.DataFrame:
    """The rows of all histories, each with its key as `symbol_id`."""
    ids = np.repeat(np.array(list(histories), np.int32), list(map(len, histories.values())))
    return History.joined(list(histories.values())).frame(columns).with_columns(symbol_id=ids)
