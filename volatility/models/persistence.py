"""What a fit says about the long run."""

import numpy as np

from schemas.settings.model import Model
from volatility.arrays import Estimates, Flags, Floats
from volatility.models.log_variance import LogVariance
from volatility.models.power_variance import PowerVariance
from volatility.models.terms import TermValues

_INTEGRATED = 1 - 1e-6
_ZERO = 1e-8
_OUT_OF_REACH = 1e4  # times the window's own variance


def variance_equation(model: Model, fit: TermValues) -> LogVariance | PowerVariance:
    """One fit's variance equation."""
    return (LogVariance if model.variance == "egarch" else PowerVariance)(model, fit)


def long_run(model: Model, estimates: Estimates) -> tuple[Floats, Floats]:
    """Persistence, and the shocks' long-run variance, which is NaN when integrated."""
    fits = TermValues(estimates.terms, estimates.values)
    known = np.isfinite(fits.values).all(axis=1)
    skewed_gjr = model.variance == "gjr" and model.distribution == "skewt"
    with np.errstate(all="ignore"):
        if model.variance in ("egarch", "aparch") or skewed_gjr:
            distinct, which = np.unique(fits.values[known], axis=0, return_inverse=True)
            table = np.full((len(distinct), 2), np.nan)
            for row, values in zip(table, distinct, strict=True):
                equation = variance_equation(model, TermValues(fits.terms, values))
                row[0] = equation.persistence()
                if row[0] < _INTEGRATED:
                    row[1] = equation.long_run_variance()
            persistence, variance = np.full((2, len(fits.values)), np.nan)
            persistence[known], variance[known] = table[which].T
        else:
            persistence = np.where(known, symmetric_persistence(fits), np.nan)
            variance = fits.total("omega") / (1 - persistence)
        reverts = (persistence < _INTEGRATED) & np.isfinite(variance)
        if model.variance == "egarch":  # whose limit is exponential in 1 / (1 - persistence)
            reverts &= np.abs(np.log(variance / estimates.presample)) < np.log(_OUT_OF_REACH)
    return persistence, np.where(reverts, variance, np.nan)


def symmetric_persistence(fits: TermValues) -> Floats:
    """GARCH's and GJR's persistence where half of the variance comes from negative shocks."""
    return fits.total("alpha") + fits.total("gamma") / 2 + fits.total("beta")


def ignores_shocks(model: Model, estimates: Estimates) -> Flags:
    """Whether a fit found no clustering: its variance does not respond to returns."""
    if model.variance in ("constant", "ewma"):
        return np.zeros(len(estimates.values), dtype=np.bool_)
    fits = TermValues(estimates.terms, estimates.values)
    responses = fits.lags("alpha")
    if model.variance != "aparch":  # whose gamma only tilts alpha's response
        responses = np.hstack((responses, fits.lags("gamma")))
    return np.asarray((np.abs(responses) < _ZERO).all(axis=1))
