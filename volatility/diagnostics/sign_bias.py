"""Engle and Ng's tests of whether a shock's sign and size predict the next squared residual.

As in rugarch, one regression gives all four:

    z[t]^2 = c0 + c1 N + c2 N u[t-1] + c3 (1 - N) u[t-1],   N = 1 where u[t-1] < 0

with u the shock before standardising. That is one straight line for the days after a fall and
another for the rest, so it has a closed form.
"""

import numpy as np
from scipy import special

from volatility.arrays import Floats, Ints, Residuals
from volatility.compilation import compiled
from volatility.diagnostics.moments import ANY_ORDER, NEGLIGIBLE

_COEFFICIENTS = 4


def sign_bias(residuals: Residuals) -> Floats:
    """Window x 4: |t| of c1, c2 and c3, then their Wald test."""
    statistics = np.full((len(residuals.bounds) - 1, 4), np.nan)
    _fill(residuals.standardized, residuals.volatility, residuals.bounds, statistics)
    return statistics


def sign_bias_p_values(statistics: Floats, counts: Floats) -> Floats:
    """Those statistics' p-values, for windows of `counts` residuals."""
    each = 2 * special.stdtr(counts[:, None] - 1 - _COEFFICIENTS, -statistics[:, :3])
    return np.column_stack([each, special.chdtrc(3, statistics[:, 3])])


@compiled(fastmath=ANY_ORDER)
def _fill(standardized: Floats, volatility: Floats, bounds: Ints, statistics: Floats) -> None:
    for window in range(len(statistics)):
        z = standardized[bounds[window] : bounds[window + 1]]
        sigma = volatility[bounds[window] : bounds[window + 1]]
        n = len(z) - 1
        if n <= _COEFFICIENTS:
            continue
        falls = fall_u = fall_uu = fall_y = fall_uy = 0.0
        rise_u = rise_uu = rise_uy = sum_y = sum_yy = 0.0
        for t in range(n):
            u, y = z[t] * sigma[t], z[t + 1] * z[t + 1]
            fell = 1.0 if u < 0 else 0.0
            down = fell * u
            up = u - down
            falls += fell
            fall_y += fell * y
            fall_u += down
            fall_uu += down * down
            fall_uy += down * y
            rise_u += up
            rise_uu += up * up
            rise_uy += up * y
            sum_y += y
            sum_yy += y * y
        fall_start, fall_weight, fall_by_slope, fall_by_mean = _line(
            falls, fall_u, fall_uu, fall_y, fall_uy
        )
        rise_start, rise_weight, rise_by_slope, rise_by_mean = _line(
            n - falls, rise_u, rise_uu, sum_y - fall_y, rise_uy
        )
        explained = fall_by_slope + fall_by_mean + rise_by_slope + rise_by_mean
        if sum_yy < np.inf and sum_yy - explained > NEGLIGIBLE * sum_yy:
            noise, row = (sum_yy - explained) / (n - _COEFFICIENTS), statistics[window]
            row[0] = abs(fall_start - rise_start) / np.sqrt(noise * (fall_weight + rise_weight))
            row[1] = np.sqrt(fall_by_slope / noise)
            row[2] = np.sqrt(rise_by_slope / noise)
            row[3] = max(explained - sum_y * sum_y / n, 0.0) / noise


@compiled()
def _line(n: float, u: float, uu: float, y: float, uy: float) -> tuple[float, float, float, float]:
    """Least squares of y on u, from their sums.

    Gives the intercept, its variance per unit of noise, and the sums of squares that the slope
    and the mean explain. They are NaN where u does not vary.
    """
    spread, covariation = uu - u * u / n, uy - u * y / n
    if not spread > NEGLIGIBLE * uu:
        return np.nan, np.nan, np.nan, np.nan
    slope = covariation / spread
    return (y - slope * u) / n, uu / (n * spread), slope * covariation, y * y / n
