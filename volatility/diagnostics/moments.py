"""Jarque-Bera, Ljung-Box and Engle's LM test, from one set of lagged products per series."""

import numpy as np

from volatility.arrays import Floats, Ints
from volatility.compilation import compiled
from volatility.formulas.autocorrelation import ljung_box

LJUNG_BOX_LAGS = (10, 15, 20)
ARCH_LAGS = 12

# Sums may be reordered, which lets them use vector lanes. NaN and infinity keep their meaning.
ANY_ORDER = {"reassoc", "contract"}
# A sum of squares that centring or regression cuts to this share of itself is rounding error.
NEGLIGIBLE = 1e-12

_BLOCK = 7  # lags that share one pass over the series
_PRODUCTS = 3 * _BLOCK  # lags 0 to 20
_FEWEST_FOR_JARQUE_BERA = 4
_ljung_box_q = compiled()(ljung_box)


def moment_statistics(standardized: Floats, bounds: Ints) -> Floats:
    """Window x (Jarque-Bera, Ljung-Box at each lag, the same for the squares, ARCH LM)."""
    statistics = np.full((len(bounds) - 1, 2 * len(LJUNG_BOX_LAGS) + 2), np.nan)
    scratch = np.empty((2, np.diff(bounds).max(initial=0) + _PRODUCTS))
    products, cross = np.empty(_PRODUCTS), np.empty((ARCH_LAGS + 1, ARCH_LAGS + 1))
    _fill(standardized, bounds, scratch[0], scratch[1], products, cross, statistics)
    return statistics


@compiled(fastmath=ANY_ORDER)
def _fill(
    standardized: Floats,
    bounds: Ints,
    centered: Floats,
    squares: Floats,
    products: Floats,
    cross: Floats,
    statistics: Floats,
) -> None:
    for window in range(len(statistics)):
        z, row = standardized[bounds[window] : bounds[window + 1]], statistics[window]
        n = len(z)
        mean = mean_square = 0.0
        for t in range(n):
            mean += z[t]
            mean_square += z[t] * z[t]
        mean, mean_square = mean / n, mean_square / n
        third = fourth = 0.0
        for t in range(n):
            x = z[t] - mean
            centered[t], squares[t] = x, z[t] * z[t] - mean_square
            third += x * x * x
            fourth += (x * x) * (x * x)
        if not fourth < np.inf:
            continue

        _lag_products(centered, n, products)
        variance = products[0] / n
        if variance > NEGLIGIBLE * mean_square:
            if n >= _FEWEST_FOR_JARQUE_BERA:
                skewness = third / n / (variance * np.sqrt(variance))
                excess = fourth / n / (variance * variance) - 3
                row[0] = n * (skewness * skewness + excess * excess / 4) / 6
            _ljung_box(products, n, row[1:])

        _lag_products(squares, n, products)
        if products[0] / n > NEGLIGIBLE * mean_square * mean_square:
            _ljung_box(products, n, row[1 + len(LJUNG_BOX_LAGS) :])
            if n > 2 * ARCH_LAGS + 1:
                row[-1] = _arch_lm(squares, n, products, cross)


@compiled(fastmath=ANY_ORDER)
def _lag_products(x: Floats, n: int, products: Floats) -> None:
    """The sum of x[t] x[t + k] over the first n values, for each lag k."""
    # Zeros past the end let every lag run over the same range.
    x[n : n + _PRODUCTS] = 0.0
    for lag in range(0, _PRODUCTS, _BLOCK):
        ahead = x[lag:]
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = 0.0
        for t in range(n):
            s0 += x[t] * ahead[t]
            s1 += x[t] * ahead[t + 1]
            s2 += x[t] * ahead[t + 2]
            s3 += x[t] * ahead[t + 3]
            s4 += x[t] * ahead[t + 4]
            s5 += x[t] * ahead[t + 5]
            s6 += x[t] * ahead[t + 6]
        for offset, total in enumerate((s0, s1, s2, s3, s4, s5, s6)):
            products[lag + offset] = total


@compiled()
def _ljung_box(products: Floats, n: int, statistics: Floats) -> None:
    for index, lags in enumerate(LJUNG_BOX_LAGS):
        if lags < n:
            statistics[index] = _ljung_box_q(products, n, lags)


@compiled()
def _arch_lm(y: Floats, n: int, products: Floats, cross: Floats) -> float:
    """Rows times R-squared, in the regression of y on a constant and its own lags.

    Column i is y[i : i + rows], so the last is the regressand. Two columns' product is the whole
    series' at their distance, less a few terms at each end. The series sums to zero.
    """
    rows = n - ARCH_LAGS
    for distance in range(ARCH_LAGS + 1):
        total = products[distance]
        for t in range(rows, n - distance):
            total -= y[t] * y[t + distance]
        cross[0, distance] = total
        for i in range(ARCH_LAGS - distance):
            total += y[rows + i] * y[rows + i + distance] - y[i] * y[i + distance]
            cross[i + 1, i + 1 + distance] = total

    sum_i = 0.0
    for t in range(rows, n):
        sum_i -= y[t]
    for i in range(ARCH_LAGS + 1):
        sum_j = sum_i
        for j in range(i, ARCH_LAGS + 1):
            cross[i, j] -= sum_i * sum_j / rows
            sum_j += y[rows + j] - y[j]
        sum_i += y[rows + i] - y[i]

    # Eliminating the regressors leaves the residual sum of squares in the last cell.
    variation, floor = cross[ARCH_LAGS, ARCH_LAGS], NEGLIGIBLE * products[0]
    for pivot in range(ARCH_LAGS):
        if not (cross[pivot, pivot] > floor and variation > floor):
            return np.nan
        for i in range(pivot + 1, ARCH_LAGS + 1):
            factor = cross[pivot, i] / cross[pivot, pivot]
            for j in range(i, ARCH_LAGS + 1):
                cross[i, j] -= factor * cross[pivot, j]
    return float(rows * (1 - cross[ARCH_LAGS, ARCH_LAGS] / variation))
