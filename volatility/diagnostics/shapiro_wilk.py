"""The Shapiro-Wilk test of normality, by Royston's approximation (AS R94), as in R."""

from functools import cache

import numpy as np
from numpy.polynomial.polynomial import polyval
from numpy.typing import NDArray
from scipy import special

from volatility.arrays import Floats, Ints, Residuals
from volatility.compilation import compiled
from volatility.diagnostics.moments import ANY_ORDER, NEGLIGIBLE

Singles = NDArray[np.float32]

# The lengths for which Royston fitted the p-value's polynomials.
FEWEST, MOST = 12, 5000

_LARGEST_WEIGHT = (0.0, 0.221157, -0.147981, -2.071190, 4.434685, -2.706056)
_SECOND_WEIGHT = (0.0, 0.042981, -0.293762, -1.752461, 5.682633, -3.582633)
_MEAN = (-1.5861, -0.31082, -0.083751, 0.0038915)
_LOG_DEVIATION = (-0.4803, -0.082676, 0.0030302)


def shapiro_wilk(residuals: Residuals) -> Floats:
    """W for each window; NaN outside FEWEST to MOST residuals."""
    lengths = np.diff(residuals.bounds)
    w = np.full(len(lengths), np.nan)
    windows = np.flatnonzero((lengths >= FEWEST) & (lengths <= MOST))
    if len(windows):
        counts = lengths[windows]
        # Single precision halves the cost of the sort, and moves W by under 1e-7.
        ordered = np.empty((len(windows), counts.max()), np.float32)
        _copy_padded(residuals.standardized, residuals.bounds[windows], counts, ordered)
        ordered.sort()
        distinct = np.array(sorted(set(counts.tolist())))
        weights = np.concatenate([_weights(count) for count in distinct.tolist()])
        firsts = (np.cumsum(distinct // 2) - distinct // 2)[distinct.searchsorted(counts)]
        w[windows] = _squared_correlations(ordered, counts, weights, firsts)
    return w


@np.errstate(divide="ignore", over="ignore")
def shapiro_wilk_p_values(w: Floats, counts: Floats) -> Floats:
    """W's p-value, for windows of `counts` residuals."""
    log_n = np.log(np.clip(counts, FEWEST, MOST))
    score = (np.log1p(-w) - polyval(log_n, _MEAN)) / np.exp(polyval(log_n, _LOG_DEVIATION))
    p_values: Floats = special.ndtr(-score)
    return p_values


@cache  # 50 MB if every length up to MOST turns up
def _weights(n: int) -> Floats:
    """The weights of the larger half of n ordered values, largest first."""
    scores: Floats = -special.ndtri((np.arange(1, n // 2 + 1) - 0.375) / (n + 0.25))
    total = 2 * np.square(scores).sum()
    ends = scores[:2] / np.sqrt(total)
    ends += polyval(n**-0.5, _LARGEST_WEIGHT), polyval(n**-0.5, _SECOND_WEIGHT)
    scores *= np.sqrt((1 - 2 * np.square(ends).sum()) / (total - 2 * np.square(scores[:2]).sum()))
    scores[:2] = ends
    return scores


@compiled()
def _copy_padded(values: Floats, starts: Ints, counts: Ints, rows: Singles) -> None:
    """One window a row, filled up with infinity, which sorts last."""
    for window in range(len(rows)):
        source, row = values[starts[window] :], rows[window]
        for t in range(counts[window]):
            row[t] = source[t]
        row[counts[window] :] = np.inf


@compiled(fastmath=ANY_ORDER)
def _squared_correlations(ordered: Singles, counts: Ints, table: Floats, firsts: Ints) -> Floats:
    """Each window's weights start at its place among `firsts` in `table`."""
    w = np.empty(len(ordered))
    for window in range(len(ordered)):
        x, n, weights = ordered[window], counts[window], table[firsts[window] :]
        median = np.float64(x[n // 2])
        total = squares = weighted = 0.0
        for t in range(n // 2):
            # The unsigned index spares a check for wrapping, which would stop vectorisation.
            low, high = x[t] - median, x[np.uint64(n - 1 - t)] - median
            total += low + high
            squares += low * low + high * high
            weighted += weights[t] * (high - low)
        variation = squares - total * total / n
        varies = variation > NEGLIGIBLE * n * median * median
        w[window] = min(weighted * weighted / variation, 1.0) if varies else np.nan
    return w
