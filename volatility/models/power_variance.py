"""GARCH, GJR, APARCH, EWMA and constant variance: all are linear in s = volatility^delta."""

from functools import cache

import numpy as np

from schemas.settings.model import Model
from volatility.arrays import Floats, Ints
from volatility.engine import simd
from volatility.engine.compilation import entry
from volatility.engine.elementary import exponential, logarithm
from volatility.formulas.news_impact import shock_terms
from volatility.models import distributions
from volatility.models.distributions import NODES, STRATA
from volatility.models.recursion import padded, recurse
from volatility.models.terms import TermValues

# Each session deals every stratum to one path: the same shuffle, turned by an amount of its own.
_SHUFFLE, _TURNS = np.random.RandomState(0).rand(2, STRATA).argsort()


class PowerVariance:
    """Many fits' variance equations."""

    def __init__(self, model: Model, fits: TermValues) -> None:
        self._model, self._fits, self._is_aparch = model, fits, model.variance == "aparch"
        self._omega = fits.total("omega")
        self._alpha, self._beta = fits.lags("alpha"), fits.lags("beta")
        self._gamma = padded(fits.lags("gamma"), self._alpha.shape[1])
        self._delta = fits.total("delta") if self._is_aparch else np.full(len(self._omega), 2.0)
        self._news = self._expected_news()

    def forecast(self, known: Floats, peak: Floats, steps: int) -> Floats:
        """The expected variance of each of the next sessions, given what is known of their s."""
        order = max(self._alpha.shape[1], self._beta.shape[1])
        beta, news = padded(self._beta, order), padded(self._news, order)
        inputs = np.repeat(self._omega[:, None], steps, axis=1)
        inputs[:, : known.shape[1]] = known
        # Persistence above 1 would explode; the forecast is that of the integrated model.
        room, reaction = np.maximum(1 - beta.sum(axis=1), 0.0), news.sum(axis=1)
        damping = np.where(reaction > room, room / reaction, 1.0)
        expected = recurse(inputs, beta + damping[:, None] * news, steps)
        if not self._is_aparch:
            return expected
        power = 2 / self._delta[:, None]
        # Unlike **, float_power has no short cuts whose rounding would depend on the batch.
        expected = np.float_power(expected, power)
        for fit in np.flatnonzero(np.isfinite(peak)).tolist():
            expected[fit] *= self._convexity(fit, inputs[fit], beta[fit], damping[fit])
        # Near integration the expectation grows exponentially, on ever rarer paths.
        return np.asarray(np.minimum(expected, np.float_power(peak[:, None], power)))

    def persistence(self) -> Floats:
        """The share of s that is expected to carry over."""
        return np.asarray(self._news.sum(axis=1) + self._beta.sum(axis=1))

    def long_run_variance(self) -> Floats:
        """For persistence below 1."""
        level = self._omega / (1 - self.persistence())
        return np.asarray(np.float_power(level, 2 / self._delta) if self._is_aparch else level)

    def _expected_news(self) -> Floats:
        """Fit x lag: what a shock is expected to add to s, as a share of its own s."""
        name, delta = self._model.distribution, self._delta[:, None]
        if not self._is_aparch:
            share = distributions.downside_share(name, self._fits)
            return self._alpha + self._gamma * share[:, None]
        moments = distributions.node_weights(name, self._fits) * np.float_power(
            np.abs(NODES), delta
        )
        falls, rises = (half.sum(axis=1, keepdims=True) for half in np.hsplit(moments, 2))
        down, up = np.float_power((1 + self._gamma, 1 - self._gamma), delta)
        return np.asarray(self._alpha * (falls * down + rises * up))

    def _convexity(self, fit: int, inputs: Floats, beta: Floats, damping: float) -> Floats:
        """E[s^(2/delta)] / E[s]^(2/delta), which has no formula. It changes slowly."""
        own, delta = TermValues(self._fits.terms, self._fits.values[fit]), self._delta[fit]
        shape = float(own.total("shape")), float(own.total("skew"))
        shocks = distributions.strata(self._model.distribution, *shape)[_SHUFFLE]
        news = shock_terms("aparch", damping * self._alpha[fit], self._gamma[fit], delta, shocks)
        growth = np.repeat(beta[:, None], 2 * STRATA, axis=1)
        growth[: len(news)] += np.hstack((news, news))
        steps = _steps(len(inputs))
        ratios = np.empty(len(steps))
        _simulate(inputs, growth, 2 / delta, steps, np.zeros((len(beta) + 1, STRATA)), ratios)
        return np.asarray(np.interp(np.arange(len(inputs)), steps, ratios))


@cache
def _steps(count: int) -> Ints:
    return np.unique(np.geomspace(1, count, 32).round().astype(np.int64)) - 1


@entry
def _simulate(
    inputs: Floats, growth: Floats, power: float, steps: Ints, recent: Floats, ratios: Floats
) -> None:
    """At each of the steps, the paths' mean of (s / its mean)^power. `recent` is a ring of s."""
    done, lanes = 0, simd.width(inputs)
    for t in range(len(inputs)):
        row, total = t % len(recent), simd.spread(inputs, 0.0)
        for lag in range(len(growth)):
            then, turn = (t - 1 - lag) % len(recent), _TURNS[t - 1 - lag]
            for path in range(0, STRATA, lanes):
                so_far = simd.load(recent, (row, path)) if lag else simd.spread(inputs, inputs[t])
                carried = simd.load(growth, (lag, turn + path)) * simd.load(recent, (then, path))
                simd.store(recent, (row, path), so_far + carried)
        if t == steps[done]:
            for path in range(0, STRATA, lanes):
                total += simd.load(recent, (row, path))
            scale, total = STRATA / simd.total(total), simd.spread(inputs, 0.0)
            for path in range(0, STRATA, lanes):
                total += exponential(power * logarithm(scale * simd.load(recent, (row, path))))
            ratios[done] = simd.total(total) / STRATA
            done += 1
