"""Variance paths for given parameters, eight returns at a time.

Within a vector the recursion is a prefix sum with weights that are powers of beta, which takes
three shifts. Only one multiply-add links a vector to the next.
"""

import math

import numpy as np

from volatility.arrays import Estimates, Floats, Ints, Residuals, Windows
from volatility.engine import simd
from volatility.engine.compilation import entry, inlined
from volatility.engine.windows import plain_arrays

_WIDTH = 8
_TERMS = ("mu", "omega", "alpha1", "gamma1", "beta1")


@inlined
def _accumulate(news: simd.Lanes, beta: float) -> simd.Lanes:
    """Lane i becomes the sum over j <= i of beta^(i - j) news[j]."""
    squared = beta * beta
    news += beta * simd.shift(news, 1, 0.0)
    news += squared * simd.shift(news, 2, 0.0)
    return news + squared * squared * simd.shift(news, 4, 0.0)


@entry
def _filter_windows(
    values: Floats,
    start: Ints,
    stop: Ints,
    models: Floats,
    following: Floats,
    standardized: Floats,
    volatility: Floats,
) -> None:
    """Fill each window's next variance and, if there is room for them, the paths end to end."""
    keep_paths = len(volatility) > 0
    written = 0
    for window in range(len(start)):
        model = models[window]
        mu, omega, alpha, gamma, beta = model[0], model[1], model[2], model[3], model[4]
        variance = omega + (alpha + gamma / 2 + beta) * model[5]
        decay = _accumulate(simd.shift(simd.spread(values, 0.0), 1, beta), beta)
        last_decay = simd.lane(decay, _WIDTH - 1)
        whole = stop[window] - (stop[window] - start[window]) % _WIDTH
        for at in range(start[window], whole, _WIDTH):
            shocks = simd.load(values, at) - mu
            weights = simd.if_positive(shocks, alpha, alpha + gamma)
            news = _accumulate(omega + weights * shocks * shocks, beta)
            if keep_paths:
                deviations = simd.square_root(simd.shift(news + decay * variance, 1, variance))
                simd.store(volatility, written, deviations)
                simd.store(standardized, written, shocks / deviations)
                written += _WIDTH
            variance = simd.lane(news, _WIDTH - 1) + last_decay * variance
        for at in range(whole, stop[window]):
            shock = values[at] - mu
            if keep_paths:
                volatility[written] = math.sqrt(variance)
                standardized[written] = shock / volatility[written]
                written += 1
            weight = alpha if shock > 0 else alpha + gamma
            variance = omega + weight * shock * shock + beta * variance
        following[window] = variance


def _filter(estimates: Estimates, windows: Windows, room: int) -> tuple[Floats, Floats, Floats]:
    if len(estimates.values) != len(windows):
        raise ValueError("Each window needs one fit.")
    models = np.zeros((len(windows), len(_TERMS) + 1))
    for column, term in enumerate(_TERMS):
        if term in estimates.terms:
            models[:, column] = estimates.values[:, estimates.terms.index(term)]
    models[:, -1] = estimates.presample
    results = np.empty(len(windows)), np.empty(room), np.empty(room)
    _filter_windows(*plain_arrays(windows), models, *results)
    return results


def residuals(estimates: Estimates, windows: Windows) -> Residuals:
    """Filter window i with fit i, from that fit's presample."""
    bounds = np.concatenate(([0], np.cumsum(windows.lengths, dtype=np.int64)))
    _, standardized, volatility = _filter(estimates, windows, int(bounds[-1]))
    return Residuals(standardized, volatility, bounds)


def next_variance(estimates: Estimates, windows: Windows) -> Floats:
    """The variance of the session after window i, by fit i from that fit's presample."""
    return _filter(estimates, windows, 0)[0]
