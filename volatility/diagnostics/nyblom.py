"""P-values for Nyblom's test that the coefficients stayed constant through the window.

For k coefficients the statistic tends to the integral of a k-dimensional Brownian bridge's
squared length, whose characteristic function is (w / sinh w)^(k/2) with w = sqrt(-2it).
"""

from functools import cache

import numpy as np

from volatility.arrays import Estimates, Floats

_POINTS = 2**15
_RESOLUTION = 1e-12  # the inversion cannot tell a smaller p-value from 0


def nyblom(estimates: Estimates) -> tuple[Floats, Floats]:
    """Statistics and p-values, window x (term + 1): each term's, then the joint test's."""
    statistics = np.where(np.isfinite(estimates.nyblom), estimates.nyblom, np.nan)
    p_values = nyblom_p_values(statistics, 1)
    # The joint test covers what the bounds leave free. A term on a bound has no statistic; terms
    # tied by one bound, as in an integrated fit, keep their errors and lose one degree together.
    free = ~np.isnan(statistics[:, :-1])
    tied = ~free & np.isfinite(estimates.std_errors)
    freedom = free.sum(axis=1) + np.maximum(tied.sum(axis=1) - 1, 0)
    for count in np.unique(freedom[freedom > 1]).tolist():
        p_values[freedom == count, -1] = nyblom_p_values(statistics[freedom == count, -1], count)
    return statistics, p_values


def nyblom_p_values(statistics: Floats, coefficients: int) -> Floats:
    """The chance of a larger statistic from a stable model; NaN stays NaN."""
    return np.interp(statistics, *_survival(coefficients))


@cache
def _survival(coefficients: int) -> tuple[Floats, Floats]:
    """The survival function on a grid: Gil-Pelaez's inversion by the midpoint rule, as one FFT."""
    reach = 8 + coefficients / 2  # what lies beyond is far below _RESOLUTION
    steps = np.arange(_POINTS)
    w = np.sqrt(-2j * (steps + 0.5) * 2 * np.pi / reach)
    # In this form the logarithm never crosses a branch cut.
    log_ratio = np.log(2 * w) - w - np.log1p(-np.exp(-2 * w))
    sums = np.fft.fft(np.exp(coefficients / 2 * log_ratio) / (steps + 0.5))
    survival = 0.5 + (sums * np.exp(-1j * np.pi * steps / _POINTS)).imag / np.pi
    grid = np.linspace(0, reach, _POINTS, endpoint=False, dtype=np.float64)
    return grid, np.where(survival < _RESOLUTION, 0, survival.clip(max=1))
