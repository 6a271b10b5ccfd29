"""Pairing a symbol's returns with its regressor's, for an ADL mean."""

from collections import defaultdict

import numpy as np

from schemas.settings.model import Model
from volatility.arrays import Days, Floats, Ints, Windows

# Across a holiday of the regressor's, two returns become one. More would pass for one wild day.
_LONGEST_SPAN = 2


def with_regressor(model: Model, windows: Windows, regressor: Windows) -> Windows:
    """The windows as they would be had both symbols only their shared dates. Nothing is filled.

    A window's first rows may lack their lags (NaN); the mean equation holds those rows back.
    """
    lags = np.array(sorted(model.x_lags))
    start, stop = np.zeros((2, len(windows)), dtype=np.int64)
    ahead = np.full((len(windows), len(lags)), np.nan)
    values, days = [np.empty(0)], [np.empty(0, dtype=np.int32)]
    columns = [np.empty((0, len(lags)))]
    # Windows that begin together are one history known to different dates: pair it once.
    histories = defaultdict(list)
    for index in np.flatnonzero((windows.lengths > 0) & (regressor.lengths > 0)):
        histories[windows.start[index], regressor.start[index]].append(index)
    offset = 0
    for (own_start, other_start), members in histories.items():
        own = slice(own_start, windows.stop[members].max())
        other = slice(other_start, regressor.stop[members].max())
        shared, y, x, spans = _pair(
            model,
            (windows.days[own], windows.values[own]),
            (regressor.days[other], regressor.values[other]),
        )
        known_to = np.minimum(
            windows.days[windows.stop[members] - 1], regressor.days[regressor.stop[members] - 1]
        )
        rows = np.searchsorted(shared, known_to, side="right")
        kept = np.flatnonzero(spans <= _LONGEST_SPAN)
        lagged = np.append(np.full(lags[-1], np.nan), np.append(x, np.nan))
        ahead[members] = np.where(lags > 0, lagged[rows[:, None] + lags[-1] - lags], np.nan)
        start[members], stop[members] = offset, offset + np.searchsorted(kept, rows)
        values.append(y[kept])
        days.append(shared[kept])
        columns.append(lagged[kept[:, None] + lags[-1] - lags])
        offset += len(kept)
    return Windows(
        np.concatenate(values), np.concatenate(days), start, stop, np.vstack(columns), ahead
    )


def _pair(
    model: Model, own: tuple[Days, Floats], other: tuple[Days, Floats]
) -> tuple[Days, Floats, Floats, Ints]:
    """The shared dates, both returns up to each, and how many of its own the first one spans."""
    shared, here, there = np.intersect1d(own[0], other[0], assume_unique=True, return_indices=True)
    spans = np.diff(here, prepend=-1)
    if model.returns == "none":
        return shared, own[1][here], other[1][there], np.ones_like(spans)
    if not len(shared):
        return shared, np.empty(0), np.empty(0), spans
    y, x = _compound(model, own[1], here), _compound(model, other[1], there)
    # No earlier shared date bounds the first row. It stays only as the window's own first return.
    x[0] = other[1][there[0]]
    rows = slice(0 if here[0] == 0 else 1, None)
    return shared[rows], y[rows], x[rows], spans[rows]


def _compound(model: Model, returns: Floats, ends: Ints) -> Floats:
    returns, firsts = returns[: ends[-1] + 1], np.append(0, ends[:-1] + 1)
    if model.returns != "simple":
        return np.add.reduceat(returns, firsts)
    compounded = 100 * (np.multiply.reduceat(1 + returns / 100, firsts) - 1)
    return np.where(firsts == ends, returns[ends], compounded)
