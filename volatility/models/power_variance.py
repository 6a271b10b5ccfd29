"""GARCH, GJR, APARCH, EWMA and constant variance: all are linear in s = volatility^delta."""

import numpy as np

from schemas.settings.model import Model
from volatility.arrays import Floats, Ints
from volatility.compilation import compiled
from volatility.formulas.news_impact import shock_terms
from volatility.models import distributions
from volatility.models.recursion import padded, recurse
from volatility.models.terms import TermValues

_PATHS = 4096  # a power of two, so that every odd stride visits each path once


class PowerVariance:
    """One fit's variance equation."""

    def __init__(self, model: Model, fit: TermValues) -> None:
        self._kind, self._is_aparch = model.variance, model.variance == "aparch"
        self._distribution = (model.distribution, distributions.shape_of(fit))
        self._omega = float(fit.total("omega"))
        self._alpha, self._beta = fit.lags("alpha"), fit.lags("beta")
        self._gamma = padded(fit.lags("gamma"), len(self._alpha))
        self._delta = float(fit.total("delta")) if self._is_aparch else 2.0

    def filter(self, shocks: Floats, presample: float) -> Floats:
        """The variance of each shock, and of the next."""
        return self._run(shocks, presample, 1)[0] ** (2 / self._delta)

    def forecast(self, shocks: Floats, presample: float, steps: int, seed: list[int]) -> Floats:
        """The expected variance of each of the next sessions."""
        power, inputs = self._run(shocks, presample, steps)
        order = max(len(self._alpha), len(self._beta))
        beta, expected_news = padded(self._beta, order), padded(self._expected_news(), order)
        # What is already known of each future s: omega, past shocks and past variances.
        known = inputs[len(shocks) :]
        history = np.append(np.full(order, presample ** (self._delta / 2)), power[: len(shocks)])
        for lag, weight in enumerate(self._beta, 1):
            known[:lag] += weight * history[-lag:]
        # Persistence above 1 would explode; the forecast is that of the integrated model.
        room = max(1 - beta.sum(), 0.0)
        damping = room / expected_news.sum() if expected_news.sum() > room else 1.0
        expected = recurse(known, beta + damping * expected_news, 0.0) ** (2 / self._delta)
        if not self._is_aparch:
            return expected
        news = np.zeros((order, _PATHS))
        news[: len(self._alpha)] = self._news(distributions.strata(*self._distribution, _PATHS))
        expected *= self._convexity(known, beta[:, None] + damping * news, seed)
        # Near integration the expectation grows exponentially, on ever rarer paths.
        return np.asarray(np.minimum(expected, power.max() ** (2 / self._delta)))

    def persistence(self) -> float:
        """The share of s that is expected to carry over."""
        return float(self._expected_news().sum() + self._beta.sum())

    def long_run_variance(self) -> float:
        """For persistence below 1."""
        return float(np.float64(self._omega / (1 - self.persistence())) ** (2 / self._delta))

    def _news(self, shocks: Floats) -> Floats:
        """Lag x shock: what each shock adds to s."""
        return shock_terms(self._kind, self._alpha, self._gamma, self._delta, shocks)

    def _expected_news(self) -> Floats:
        if self._is_aparch:
            return self._news(distributions.NODES) @ distributions.node_weights(*self._distribution)
        if not self._gamma.any():
            return self._alpha
        return self._alpha + self._gamma * distributions.downside_share(*self._distribution)

    def _run(self, shocks: Floats, presample: float, ahead: int) -> tuple[Floats, Floats]:
        """s up to the next session, and omega plus the shocks' part of it for `ahead` more."""
        before = presample ** (self._delta / 2)
        early_news = before * (self._alpha if self._is_aparch else self._alpha + self._gamma / 2)
        inputs = np.full(len(shocks) + ahead + len(self._alpha), self._omega)
        for lag, news in enumerate(self._news(shocks), 1):
            inputs[:lag] += early_news[lag - 1]
            inputs[lag : lag + len(shocks)] += news
        return recurse(inputs[: len(shocks) + 1], self._beta, before), inputs[: len(shocks) + ahead]

    def _convexity(self, known: Floats, growth: Floats, seed: list[int]) -> Floats:
        """E[s^(2/delta)] / E[s]^(2/delta), which has no formula. It changes slowly."""
        random = np.random.default_rng(seed)
        strides = 2 * random.integers(_PATHS // 2, size=len(known)) + 1
        offsets = random.integers(_PATHS, size=len(known))
        shuffled = np.ascontiguousarray(growth[:, random.permutation(_PATHS)])
        steps = np.unique(np.geomspace(1, len(known), 32).round().astype(np.int64)) - 1
        paths = _simulate(known, shuffled, strides, offsets)[steps]
        ratios = np.mean((paths / paths.mean(axis=1, keepdims=True)) ** (2 / self._delta), axis=1)
        return np.asarray(np.interp(np.arange(len(known)), steps, ratios))


@compiled()
def _simulate(known: Floats, growth: Floats, strides: Ints, offsets: Ints) -> Floats:
    """Session x path. Each session deals every stratum to one path, in an order of its own."""
    paths = np.empty((len(known), _PATHS))
    for t in range(len(known)):
        for path in range(_PATHS):
            paths[t, path] = known[t]
        for j in range(min(t, len(growth))):
            then = t - 1 - j
            for path in range(_PATHS):
                stratum = (path * strides[then] + offsets[then]) & (_PATHS - 1)
                paths[t, path] += growth[j, stratum] * paths[then, path]
    return paths
