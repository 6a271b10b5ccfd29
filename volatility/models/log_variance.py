"""EGARCH: linear in the logarithm of the variance."""

import math

import numpy as np

from schemas.settings.model import Model
from volatility.arrays import Floats
from volatility.compilation import compiled
from volatility.formulas.news_impact import MEAN_SIZE, shock_terms
from volatility.models import distributions
from volatility.models.recursion import padded, recurse
from volatility.models.terms import TermValues

_RANGE = math.log(1e8)  # how far the variance may get from the window's mean square
# E exp(a |z|) is infinite for Student's t, so forecasts count no shock as larger than this.
_LARGEST_SHOCK = 10.0
_SHOCKS, _SHOCK_OF_NODE = np.unique(
    np.clip(distributions.NODES, -_LARGEST_SHOCK, _LARGEST_SHOCK), return_inverse=True
)
_LONG_RUN_LAGS = 1000


class LogVariance:
    """One fit's variance equation."""

    def __init__(self, model: Model, fit: TermValues) -> None:
        self._distribution = (model.distribution, distributions.shape_of(fit))
        self._omega = float(fit.total("omega"))
        self._alpha, self._gamma = fit.lags("alpha"), fit.lags("gamma")
        self._beta = fit.lags("beta")

    def filter(self, shocks: Floats, presample: float) -> Floats:
        """The variance of each shock, and of the next."""
        return np.exp(self._run(shocks, presample, 1))

    def forecast(self, shocks: Floats, presample: float, steps: int, seed: list[int]) -> Floats:
        """The expected variance of each of the next sessions. It is exact, and needs no seed."""
        drift, convexity = self._future_shocks(steps - 1)
        logs = self._run(shocks, presample, steps)
        future = logs[len(shocks) :] + np.append(0.0, np.cumsum(drift + convexity))
        # Near integration the expectation grows exponentially, on ever rarer paths.
        return np.asarray(np.exp(np.minimum(future, logs[: len(shocks) + 1].max())))

    def persistence(self) -> float:
        """The share of the log variance that carries over."""
        return float(self._beta.sum())

    def long_run_variance(self) -> float:
        """The forecasts' limit, for persistence below 1."""
        persistence = self.persistence()
        size = self._weights() @ np.abs(_SHOCKS) - MEAN_SIZE
        news = self._alpha.sum() * size + self._gamma.sum() * (self._weights() @ _SHOCKS)
        convexity = self._future_shocks(_LONG_RUN_LAGS)[1]
        # Later terms fall with the square of the slowest root.
        decay = np.abs(np.roots(np.append(1.0, -self._beta))).max(initial=0.0) ** 2
        spread = convexity.sum() + convexity[-1] * decay / (1 - decay)
        return float(np.exp((self._omega + news) / (1 - persistence) + spread))

    def _run(self, shocks: Floats, presample: float, ahead: int) -> Floats:
        before = float(np.log(presample))
        return _filter(shocks, self._omega, self._alpha, self._gamma, self._beta, before, ahead)

    def _weights(self) -> Floats:
        weights = distributions.node_weights(*self._distribution)
        return np.asarray(np.bincount(_SHOCK_OF_NODE, weights), dtype=np.float64)

    def _future_shocks(self, lags: int) -> tuple[Floats, Floats]:
        """For a shock's effect e on the log variance at each lag: E e, and log E exp(e - E e)."""
        size = recurse(padded(self._alpha, lags), self._beta, 0.0)
        sign = recurse(padded(self._gamma, lags), self._beta, 0.0)
        effects = shock_terms("egarch", size, sign, 2.0, _SHOCKS)
        weights = self._weights()
        drift = effects @ weights
        return drift, np.log1p(np.expm1(effects - drift[:, None]) @ weights)


@compiled()
def _filter(
    shocks: Floats,
    omega: float,
    alpha: Floats,
    gamma: Floats,
    beta: Floats,
    before: float,
    ahead: int,
) -> Floats:
    """Log variances. Shocks outside the window add nothing."""
    logs = np.empty(len(shocks) + ahead)
    z = np.empty(len(shocks))
    for t in range(len(logs)):
        total = omega
        for j in range(len(alpha)):
            if 0 <= t - 1 - j < len(shocks):
                total += alpha[j] * (abs(z[t - 1 - j]) - MEAN_SIZE) + gamma[j] * z[t - 1 - j]
        for j in range(len(beta)):
            total += beta[j] * (logs[t - 1 - j] if t > j else before)
        logs[t] = min(max(total, before - _RANGE), before + _RANGE)
        if t < len(shocks):
            z[t] = shocks[t] * math.exp(-logs[t] / 2)
    return logs
