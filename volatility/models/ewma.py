"""RiskMetrics' exponentially weighted variance: GARCH(1,1) with fixed coefficients."""

import math

import numpy as np

from schemas.settings.model import Model
from volatility.arrays import Estimates, Floats, Ints, Windows
from volatility.compilation import compiled
from volatility.models.terms import blank_estimates

EWMA = Model(name="ewma", variance="ewma", constant=False)

_DECAY, _WEIGHT = 0.94, 0.06
_FIRST_RETURNS = 30
_MEMORY = 1024  # an older return's weight is under 1e-28
_WEIGHTS = _WEIGHT * _DECAY ** np.arange(_MEMORY)[::-1]


def ewma_estimates(windows: Windows, model: Model = EWMA, mu: Floats | float = 0.0) -> Estimates:
    """The EWMA of each window, around a mean of zero by default, with no likelihood."""
    estimates = blank_estimates(model.terms, windows.lengths, by_arch=False)
    estimates.values[:, -3:] = 0.0, _WEIGHT, _DECAY
    means = np.full(len(windows), mu)
    _presamples(windows.values, windows.start, windows.stop, means, estimates.presample)
    estimates.converged[:] = estimates.presample > 0
    return estimates


def configured_estimates(model: Model, windows: Windows) -> Estimates:
    """A configured EWMA, with its likelihood. Its intercept is the window's mean."""
    mu, error = np.zeros((2, len(windows)))
    if model.constant:
        _means(windows.values, windows.start, windows.stop, mu, error)
    estimates = ewma_estimates(windows, model, mu)
    if model.constant:
        estimates.values[:, 0] = mu
        estimates.std_errors[:, 0] = estimates.robust_std_errors[:, 0] = error
    likelihood = estimates.log_likelihood
    _likelihoods(windows.values, windows.start, windows.stop, mu, estimates.presample, likelihood)
    estimates.converged[:] &= np.isfinite(likelihood)
    return estimates


def next_variance(mu: Floats, presample: Floats, windows: Windows) -> Floats:
    """The variance of the session after each window."""
    recent = np.empty(len(windows))
    _weighted_squares(windows.values, windows.last(_MEMORY).start, windows.stop, mu, recent)
    return recent + presample * _DECAY ** np.minimum(windows.lengths, _MEMORY)


@compiled()
def _presamples(values: Floats, start: Ints, stop: Ints, mu: Floats, out: Floats) -> None:
    for i in range(len(start)):
        total, count = 0.0, 0
        # Reading on to the first move keeps the variance above 0 after a flat start.
        while start[i] + count < stop[i] and (count < _FIRST_RETURNS or total == 0):
            total += (values[start[i] + count] - mu[i]) ** 2
            count += 1
        out[i] = total / count


@compiled(fastmath={"reassoc", "contract"})
def _weighted_squares(values: Floats, start: Ints, stop: Ints, mu: Floats, out: Floats) -> None:
    for i in range(len(start)):
        returns = values[start[i] : stop[i]]
        weights = _WEIGHTS[_MEMORY - len(returns) :]
        total = 0.0
        for t in range(len(returns)):
            total += weights[t] * (returns[t] - mu[i]) ** 2
        out[i] = total


@compiled()
def _means(values: Floats, start: Ints, stop: Ints, mean: Floats, error: Floats) -> None:
    for i in range(len(start)):
        count = stop[i] - start[i]
        # Measured from the first value, a constant series has a mean that leaves exactly 0.
        origin = values[start[i]] if count else 0.0
        total = squares = 0.0
        for value in values[start[i] : stop[i]]:
            total += value - origin
            squares += (value - origin) ** 2
        mean[i] = origin + total / count
        error[i] = math.sqrt((squares - total**2 / count) / (count * (count - 1)))


@compiled()
def _likelihoods(
    values: Floats, start: Ints, stop: Ints, mu: Floats, presample: Floats, out: Floats
) -> None:
    for i in range(len(start)):
        variance, total = presample[i], 0.0
        for value in values[start[i] : stop[i]]:
            square = (value - mu[i]) ** 2
            total += math.log(2 * math.pi * variance) + square / variance
            variance = _DECAY * variance + _WEIGHT * square
        out[i] = -total / 2
