"""Many symbols' dated returns and standardised shocks, as they were known on one date."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from schemas.settings.model import ReturnKind
from volatility.arrays import Days, Floats, Ints, Windows
from volatility.compilation import compiled

_TOTAL_LOSS = -1 + 1e-12


def as_log(percent: Floats, kind: ReturnKind) -> Floats:
    """A model's percent returns as plain log returns."""
    return percent / 100 if kind == "log" else np.log1p(np.maximum(percent / 100, _TOTAL_LOSS))


@dataclass(frozen=True)
class PathGroup:
    """Paths that share their arrays. A path's shocks end with its returns, and are as many."""

    owners: Ints  # each path's symbol, by its number
    returns: Windows  # plain log returns
    shocks: Floats
    volatilities: Floats  # in percent, beside the shocks
    shock_stops: Ints

    def take(self, which: Ints) -> Self:
        """Some of the paths."""
        shared, stops = (self.shocks, self.volatilities), self.shock_stops[which]
        return type(self)(self.owners[which], self.returns.take(which), *shared, stops)


@dataclass(frozen=True)
class Paths:
    """At most one path for each of `size` numbered symbols."""

    size: int
    groups: Sequence[PathGroup]

    def of(self, symbols: Ints) -> Self:
        """The paths of some distinct symbols, numbered by their places."""
        place = np.full(self.size, -1)
        place[symbols] = np.arange(len(symbols))
        renumbered = (replace(group, owners=place[group.owners]) for group in self.groups)
        groups = [group.take(np.flatnonzero(group.owners >= 0)) for group in renumbered]
        return type(self)(len(symbols), groups)

    def spans(self) -> tuple[Ints, Ints]:
        """The date of each symbol's first and last return; 1 and 0 where it has none."""
        first, last = np.ones(self.size, np.int64), np.zeros(self.size, np.int64)
        for group in self.groups:
            some = group.returns.lengths > 0
            first[group.owners[some]] = group.returns.first_days[some]
            last[group.owners[some]] = group.returns.last_days[some]
        return first, last

    def returns_at(self, symbols: Ints, days: Ints) -> Floats:
        """Each symbol's return on the date beside it; NaN where it has none."""
        found = np.full(len(symbols), np.nan)
        for group in self.groups if len(symbols) else ():
            place = np.full(self.size, -1)
            place[group.owners] = np.arange(len(group.owners))
            own = np.flatnonzero(place[symbols] >= 0)
            rest = group.returns.take(place[symbols[own]]).since(days[own].astype(np.int32))
            has = (rest.lengths > 0) & (rest.first_days == days[own])
            found[own[has]] = rest.values[rest.start[has]]
        return found

    def traded(self, weights: Floats, first: int, last: int) -> Floats:
        """For each date of a range, the total weight of the symbols that have a return on it."""
        total = np.zeros(last - first + 1)
        for owners, days, start, stop, _ in self._arrays():
            _add_weights(weights[owners], days, start, stop, first, total)
        return total

    def returns_on(self, edges: Ints) -> Floats:
        """Symbol x period: the return after each date of `edges` up to the next; NaN for none."""
        return self._align(edges, None)

    def shocks_on(self, edges: Ints) -> Floats:
        """The same of shocks. Several in one period count as one, of the same variance."""
        return self._align(edges, lambda group: group.shocks)

    def volatilities_on(self, edges: Ints) -> Floats:
        """The same of the volatilities, in percent, that those shocks are measured in."""
        return self._align(edges, lambda group: group.volatilities)

    def _align(self, edges: Ints, filtered: Callable[[PathGroup], Floats] | None) -> Floats:
        """The returns, or what is `filtered` from them."""
        aligned = np.full((self.size, len(edges) - 1), np.nan)
        periods = edges.searchsorted(np.arange(edges[0] + 1, edges[-1] + 1)) - 1
        for owners, days, start, stop, group in self._arrays():
            values = filtered(group) if filtered else group.returns.values
            stops = group.shock_stops if filtered else stop
            arrays = owners, days, start, stop, _fixed(values), stops - stop
            _add_by_period(*arrays, periods, edges[0] + 1, filtered is not None, aligned)
        return aligned

    def _arrays(self) -> Iterator[tuple[Ints, Days, Ints, Ints, PathGroup]]:
        for group in self.groups:
            returns = group.returns
            yield group.owners, _fixed(returns.days), returns.start, returns.stop, group


def _fixed(array: np.ndarray) -> np.ndarray:
    """Read-only, as polars' arrays are, so that the kernels are compiled once."""
    view = array.view()
    view.flags.writeable = False
    return view


@compiled()
def _add_weights(
    weights: Floats, days: Days, start: Ints, stop: Ints, first: int, total: Floats
) -> None:
    for path in range(len(weights)):
        for t in range(stop[path] - 1, start[path] - 1, -1):
            if days[t] < first:
                break
            if days[t] - first < len(total):
                total[days[t] - first] += weights[path]


@compiled()
def _add_by_period(
    owners: Ints,
    days: Days,
    start: Ints,
    stop: Ints,
    values: Floats,
    shifts: Ints,
    periods: Ints,
    first: int,
    unit_variance: bool,
    aligned: Floats,
) -> None:
    """`periods` has each date's column, from `first` on; `values` are `shifts` past `days`."""
    for path in range(len(owners)):
        row, shift, period, total, count = aligned[owners[path]], shifts[path], -1, 0.0, 0
        for t in range(stop[path] - 1, start[path] - 1, -1):
            day, value = days[t] - first, values[t + shift]
            if day < 0:
                break
            if day >= len(periods) or not abs(value) < np.inf:
                continue
            if periods[day] != period:
                period, total, count = periods[day], value, 1
                row[period] = value
            else:
                total, count = total + value, count + 1
                row[period] = total / np.sqrt(count) if unit_variance else total
