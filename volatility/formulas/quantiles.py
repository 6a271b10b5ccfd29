"""Quantile functions of the shocks' distributions, each with mean 0 and variance 1."""

import math
from statistics import NormalDist

import numpy as np

from volatility.arrays import Floats


def quantiles(name: str, probabilities: Floats, shape: float = 0.0, skew: float = 0.0) -> Floats:
    """Of one fitted distribution, parametrised as in arch."""
    if name == "normal":
        return np.array([NormalDist().inv_cdf(p) for p in probabilities.tolist()])
    from scipy import special  # only these need it, and it is slow to import

    nu = shape
    if name == "ged":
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
