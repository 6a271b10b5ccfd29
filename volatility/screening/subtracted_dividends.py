"""Adjusted closes made by subtracting later dividends from old prices, instead of scaling them.

Such a close changes by the right amount of money from a level that is too low, which overstates
every return. It shows itself by keeping one slope against the close, other than their ratio.
"""

import numpy as np

from volatility.arrays import Floats, Ints
from volatility.compilation import compiled

_ROUNDING = 1e-4  # the difference between the two returns that is not looked at
_HARMLESS = 0.01  # nor is this share of the return
_SAME = 0.1  # the share of the slope's distance from the ratio by which it may vary
_NEAR = 4  # rows; two ex-dates further apart may share a slope by chance
_SURE, _MOST = 2, 10  # days with the same slope, less those without


@compiled()
def mend_subtracted(bounds: Ints, close: Floats, adjusted: Floats) -> tuple[Ints, Floats]:
    """The rows whose adjusted close is of that kind, and their true price ratios."""
    rows, ratios, count = np.empty(len(close), np.int64), np.empty(len(close)), 0
    for symbol in range(len(bounds) - 1):
        votes, slope, last_slope, last_row = 0, np.nan, np.nan, bounds[symbol]
        for row in range(bounds[symbol] + 1, bounds[symbol + 1]):
            before, adjusted_before = close[row - 1], adjusted[row - 1]
            apart = abs(adjusted[row] * before - adjusted_before * close[row])
            if not apart > _ROUNDING * adjusted_before * before:
                continue
            change = adjusted[row] - adjusted_before
            own_slope = change / (close[row] - before)
            distance = abs(own_slope - adjusted_before / before)
            if distance < _HARMLESS * own_slope or not min(before, close[row], adjusted[row]) > 0:
                continue
            if row - last_row > _NEAR:
                votes = 0
            elif own_slope > 0 and abs(own_slope - last_slope) < _SAME * distance:
                votes, slope = min(votes + 1, _MOST), own_slope
            else:
                votes = max(votes - 1, 0)
            last_slope, last_row = own_slope, row
            # On an ex-date this adds the dividend back, whether or not the source states it.
            ratio = 1 + change / (slope * before)
            if votes >= _SURE and ratio > 0:
                rows[count], ratios[count] = row, ratio
                count += 1
    return rows[:count].copy(), ratios[:count].copy()
