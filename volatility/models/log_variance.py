"""EGARCH: linear in the logarithm of the variance."""

import math

import numpy as np

from schemas.settings.model import Model
from volatility.arrays import Floats
from volatility.engine import simd
from volatility.engine.compilation import entry
from volatility.engine.elementary import exponential
from volatility.formulas.news_impact import MEAN_SIZE
from volatility.models import distributions
from volatility.models.recursion import largest_root, padded, recurse
from volatility.models.terms import TermValues

# E exp(a |z|) is infinite for Student's t, so forecasts count no shock as larger than this.
_LARGEST_SHOCK = 10.0
_NODES, _FIRST_NODES = np.unique(
    np.clip(distributions.NODES, -_LARGEST_SHOCK, _LARGEST_SHOCK), return_index=True
)
_SHOCKS = np.pad(_NODES, (0, -len(_NODES) % 8))  # whole vectors
_LONG_RUN_LAGS = 1000
_FADED = 1e-8  # the convexity of a smaller response is lost in rounding
_MILD, _TERMS = 0.2, 22  # for responses up to this, so many terms of exp's series are exact


class LogVariance:
    """Many fits' variance equations."""

    def __init__(self, model: Model, fits: TermValues) -> None:
        self._omega, self._beta = fits.total("omega"), fits.lags("beta")
        self._alpha, self._gamma = fits.lags("alpha"), fits.lags("gamma")
        weights = distributions.node_weights(model.distribution, fits)
        self._weights = padded(np.add.reduceat(weights, _FIRST_NODES, axis=1), len(_SHOCKS))
        self._mean_size = (self._weights * np.abs(_SHOCKS)).sum(axis=1, keepdims=True)
        self._mean = (self._weights * _SHOCKS).sum(axis=1, keepdims=True)

    def forecast(self, known: Floats, peak: Floats, steps: int) -> Floats:
        """The exact expected variance of each next session, given what is known of its log."""
        inputs = np.repeat(self._omega[:, None], steps, axis=1)
        inputs[:, : known.shape[1]] = known
        logs = recurse(inputs, self._beta, steps)
        size, sign, convexity = self._future_shocks(steps - 1)
        logs[:, 1:] += np.cumsum(self._drift(size, sign) + convexity, axis=1)
        # Near integration the expectation grows exponentially, on ever rarer paths.
        return np.asarray(np.exp(np.minimum(logs, peak[:, None])))

    def persistence(self) -> Floats:
        """The share of the log variance that carries over."""
        return np.asarray(self._beta.sum(axis=1))

    def long_run_variance(self) -> Floats:
        """The forecasts' limit, for persistence below 1."""
        news = self._drift(self._alpha, self._gamma).sum(axis=1)
        convexity = self._future_shocks(_LONG_RUN_LAGS)[2]
        decay = largest_root(self._beta) ** 2  # of the later terms
        spread = convexity.sum(axis=1) + convexity[:, -1] * decay / (1 - decay)
        return np.asarray(np.exp((self._omega + news) / (1 - self.persistence()) + spread))

    def _drift(self, size: Floats, sign: Floats) -> Floats:
        """The expected effect of a shock, given the responses to its size and to its sign."""
        return np.asarray(size * (self._mean_size - MEAN_SIZE) + sign * self._mean)

    def _future_shocks(self, lags: int) -> tuple[Floats, Floats, Floats]:
        """At each lag, those two responses, and log E exp(e - E e) of the shock's effect e."""
        size, sign = (recurse(terms, self._beta, lags) for terms in (self._alpha, self._gamma))
        centres, convexity = size * self._mean_size + sign * self._mean, np.zeros_like(size)
        _convexities(size, sign, centres, _SHOCKS, self._weights, convexity)
        return size, sign, convexity


@entry
def _convexities(
    size: Floats, sign: Floats, centres: Floats, shocks: Floats, weights: Floats, out: Floats
) -> None:
    """Most lags' responses are mild, and need only the moments of rises and of falls."""
    simd.keep_compact()
    moments = simd.stack_matrix(2, _TERMS)  # E[z^k] / k! over each, from k = 1
    for fit in range(len(size)):
        for k in range(_TERMS):
            moments[0, k] = moments[1, k] = 0.0
        for node, shock in enumerate(shocks):
            term = weights[fit, node]
            for k in range(_TERMS):
                term *= shock / (k + 1)
                moments[int(shock < 0), k] += term
        for lag in range(size.shape[1]):
            alpha, gamma = size[fit, lag], sign[fit, lag]
            if abs(alpha) + abs(gamma) > _MILD:
                total = simd.spread(shocks, 0.0)
                for node in range(0, len(shocks), simd.width(shocks)):
                    z = simd.load(shocks, node)
                    effect = z * simd.if_positive(z, gamma + alpha, gamma - alpha)
                    growth = exponential(effect - centres[fit, lag])
                    total += simd.load(weights, (fit, node)) * (growth - 1.0)
                out[fit, lag] = math.log1p(simd.total(total))
            elif not abs(alpha) + abs(gamma) < _FADED:
                rises = falls = 0.0
                for k in range(_TERMS - 1, -1, -1):
                    rises = (rises + moments[0, k]) * (gamma + alpha)
                    falls = (falls + moments[1, k]) * (gamma - alpha)
                out[fit, lag] = math.log1p(rises + falls) - centres[fit, lag]
