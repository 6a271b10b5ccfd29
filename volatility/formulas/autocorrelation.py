"""Autocorrelations and the Ljung-Box statistic, from a series' lagged products."""

import numpy as np

from volatility.arrays import Floats


def lag_products(values: Floats, lags: int) -> Floats:
    """The sum of x[t] x[t + k] about the mean, for k from 0 to `lags`."""
    x = values - values.mean()
    return np.array([(x @ x) or 1.0, *(x[k:] @ x[:-k] for k in range(1, lags + 1))])


def autocorrelations(values: Floats, lags: int) -> Floats:
    """At lags 1 to `lags`; zero for a series that never varies."""
    products = lag_products(values, lags)
    return np.asarray(products[1:] / products[0])


def ljung_box(products: Floats, n: int, lags: int) -> float:
    """Q for a series of n values. A plain loop, so that the diagnostics can compile it."""
    total = 0.0
    for lag in range(1, lags + 1):
        correlation = products[lag] / products[0]
        total += correlation * correlation / (n - lag)
    return total * n * (n + 2)
