"""A window as the solver sees it: centred, scaled to a mean square of 1, and cut into stretches."""

import math

from volatility.arrays import Floats
from volatility.engine.compilation import inner
from volatility.engine.recursion import Stretches, steps_in
from volatility.engine.simd import if_positive, lane, load, spread, total, width

MIN_RETURNS = 30
_MAX_ZERO_SHARE = 0.5
_MAX_OUTLIER_SHARE = 0.99  # of the sum of squares, in one return
_MIN_VARIATION = 1e-10  # of the mean; anything less is a constant with rounding error


@inner
def centre_and_scale(returns: Floats, constant: bool) -> tuple[float, float, float]:
    """The mean (0 without a constant), the root mean square around it, and the largest return's
    share of the sum of squares.

    The scale is NaN for a window that says nothing sound about its variance's dynamics.
    """
    count, lanes = len(returns), width(returns)
    if count < MIN_RETURNS:
        return 0.0, math.nan, math.nan
    whole = count - count % lanes
    sums = moves = squares = peaks = spread(returns, 0.0)
    for at in range(0, whole, lanes):
        values = load(returns, at)
        sums += values
        moves += if_positive(values * values, 1.0, 0.0)
    mean, moved = total(sums), total(moves)
    for at in range(whole, count):
        mean += returns[at]
        moved += returns[at] != 0
    mean /= count

    for at in range(0, whole, lanes):
        values = load(returns, at) - mean
        values = values * values
        squares += values
        peaks = if_positive(values - peaks, values, peaks)
    variation, peak = total(squares), 0.0
    for index in range(lanes):
        peak = max(peak, lane(peaks, index))
    for at in range(whole, count):
        square = (returns[at] - mean) * (returns[at] - mean)
        variation += square
        peak = max(peak, square)

    variance = variation / count
    if not (
        moved >= (1 - _MAX_ZERO_SHARE) * count
        and peak < _MAX_OUTLIER_SHARE * variation
        and _MIN_VARIATION * abs(mean) < math.sqrt(variance) < math.inf
    ):
        return 0.0, math.nan, math.nan
    if constant:
        return mean, math.sqrt(variance), peak / variation
    return 0.0, math.sqrt(variance + mean * mean), peak / variation


@inner
def cut_into_stretches(returns: Floats, centre: float, scale: float, data: Stretches) -> None:
    """Fill `data` with the standardised returns. The padding repeats the last one."""
    count, lanes = len(returns), width(data)
    steps, factor = steps_in(data, count), 1 / scale
    for step in range(steps):
        for index in range(lanes):
            at = min(index * steps + step, count - 1)
            data[step * lanes + index] = (returns[at] - centre) * factor
