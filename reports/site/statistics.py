"""The few figures that the charts need and no table holds."""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_QQ_TAIL, _QQ_MIDDLE = 100, 200  # points


def autocorrelations(values: Floats, lags: int) -> Floats:
    """At lags 1 to `lags`; zero for a series that never varies."""
    centred = values - values.mean()
    products = np.array([centred[lag:] @ centred[:-lag] for lag in range(1, lags + 1)])
    return np.asarray(products / (centred @ centred or 1))


def ljung_box(values: Floats, lags: int) -> float:
    """Ljung and Box's Q."""
    n = len(values)
    terms = autocorrelations(values, lags) ** 2 / (n - np.arange(1, lags + 1))
    return float(n * (n + 2) * terms.sum())


def qq_points(
    residuals: Floats, distribution: str, estimates: dict[str, float]
) -> tuple[Floats, Floats]:
    """Expected and observed quantiles: every one in the tails, and enough of the middle."""
    ranks = np.arange(len(residuals))
    outer = np.minimum(ranks, ranks[::-1]) < _QQ_TAIL
    ranks = ranks[outer | (ranks % math.ceil(len(ranks) / _QQ_MIDDLE) == 0)]
    probabilities = (ranks + 0.5) / len(residuals)
    return quantiles(probabilities, distribution, estimates), np.sort(residuals)[ranks]


def quantiles(probabilities: Floats, distribution: str, estimates: dict[str, float]) -> Floats:
    """Of a fitted distribution, with mean 0 and variance 1."""
    if distribution == "normal":
        return np.array([NormalDist().inv_cdf(p) for p in probabilities.tolist()])
    from scipy import special  # only these need it, and it is slow to import

    nu, skew = estimates["shape"], estimates.get("skew", 0.0)
    if distribution == "ged":
        sizes = special.gammaincinv(1 / nu, np.abs(2 * probabilities - 1)) ** (1 / nu)
        scale = math.exp((math.lgamma(1 / nu) - math.lgamma(3 / nu)) / 2)
        return np.asarray(np.sign(probabilities - 0.5) * scale * sizes)
    # Hansen's (1994) skewed t stretches each half of Student's by 1 -/+ skew.
    peak = math.exp(math.lgamma((nu + 1) / 2) - math.lgamma(nu / 2)) / math.sqrt(math.pi * (nu - 2))
    mean = 4 * skew * peak * (nu - 2) / (nu - 1)
    from_mode = probabilities - (1 - skew) / 2
    stretch = 1 + np.sign(from_mode) * skew
    student = special.stdtrit(nu, 0.5 + from_mode / stretch) * math.sqrt(1 - 2 / nu)
    return np.asarray((stretch * student - mean) / math.sqrt(1 + 3 * skew**2 - mean**2))
