"""What the regression reads: screened returns, and beside each its day's range and turnover."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from volatility.arrays import Days, Floats, Ints, Windows, spread
from volatility.compilation import compiled
from volatility.screening.histories import Histories

# Handled at a time. More would leave the CPU's cache; with fewer, threads wait for the GIL.
_CACHED_VALUES = 80_000
_BAR = ("high", "low", "volume")
_ROUNDING = 0.01  # percent by which a close may lie outside its day's range


@dataclass(frozen=True)
class Inputs:
    """Whole histories end to end: history i is [bounds[i]:bounds[i + 1]]. None is empty."""

    bounds: Ints
    days: Days
    returns: Floats
    # The true range less the absolute return: how far the price went beyond both closes.
    overshoot: Floats
    turnover: Floats  # the log of the value traded, which a split leaves alone
    market: Windows | None  # by history: the index's returns, as they were known with it


@dataclass(frozen=True)
class Part:
    """Some histories, and the windows that end within them."""

    inputs: Inputs
    windows: Ints  # which of all the windows
    start: Ints  # theirs, in `inputs`
    stop: Ints


def split_inputs(
    histories: Histories, rows: Ints, windows: Windows, market: Windows | None
) -> Iterator[Part]:
    """The inputs behind the windows that are not empty. Each is all the returns known at its row.

    Windows that begin together are one history known to different dates, and it is laid out once.
    """
    which = np.flatnonzero(windows.lengths > 0)
    keys = np.array([w.start[which] for w in (windows, market) if w is not None])
    order = np.lexsort((rows[which], *keys))
    which, keys = which[order], keys[:, order]
    edges = np.append(np.flatnonzero(np.diff(keys, prepend=-1).any(axis=0)), len(which))
    newest = which[edges[1:] - 1]
    parts = np.cumsum(windows.lengths[newest]) // _CACHED_VALUES
    cuts = np.append(np.flatnonzero(np.diff(parts, prepend=-1)), len(newest))
    bars = [histories.column(name) if histories.has(name) else None for name in _BAR]
    for low, high in pairwise(cuts):
        longest, members = newest[low:high], which[edges[low] : edges[high]]
        index = None if market is None else market.take(longest)
        inputs = _gather(histories, bars, rows[longest], windows.take(longest), index)
        start = np.repeat(inputs.bounds[:-1], np.diff(edges[low : high + 1]))
        yield Part(inputs, members, start, start + windows.stop[members] - windows.start[members])


def _gather(
    histories: Histories,
    bars: list[Floats | None],
    rows: Ints,
    windows: Windows,
    market: Windows | None,
) -> Inputs:
    places = spread(windows.start, windows.lengths)
    bounds = np.append(0, np.cumsum(windows.lengths))
    days, returns = windows.days[places], windows.values[places]
    priced = _price_rows(histories.days, rows, days, bounds)
    close = histories.close[priced]
    high, low, volume = (close * np.nan if x is None else x[priced] for x in bars)
    above, below = 100 * np.log(high / close), 100 * np.log(close / low)
    # The screened return places the last close, so a split or a dividend is no range.
    overshoot = np.maximum(above + np.minimum(returns, 0), 0)
    overshoot += np.maximum(below - np.maximum(returns, 0), 0)
    # A high that equals the low is mostly a copy of the close.
    overshoot[~((np.minimum(above, below) > -_ROUNDING) & (high > low))] = np.nan
    turnover = np.log(volume * close)
    turnover[np.isinf(turnover)] = np.nan
    return Inputs(bounds, days, returns, overshoot, turnover, market)


@compiled()
def _price_rows(price_days: Days, newest: Ints, days: Days, bounds: Ints) -> Ints:
    """The row of each return's price, walking back from each history's newest row."""
    rows = np.empty(len(days), np.int64)
    for history, row in enumerate(newest):
        for place in range(bounds[history + 1] - 1, bounds[history] - 1, -1):
            while price_days[row] > days[place]:
                row -= 1
            rows[place] = row
    return rows
