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


def variance_equation(model: Model, fits: TermValues) -> LogVariance | PowerVariance:
    """The fits' variance equations."""
    return (LogVariance if model.variance == "egarch" else PowerVariance)(model, fits)


def long_run(model: Model, estimates: Estimates) -> tuple[Floats, Floats]:
    """Persistence, and the shocks' long-run variance, which is NaN when integrated."""
    known = np.isfinite(estimates.values).all(axis=1)
    persistence, variance = np.full((2, len(estimates.values)), np.nan)
    with np.errstate(all="ignore"):
        equations = variance_equation(model, TermValues(estimates.terms, estimates.values[known]))
        persistence[known], variance[known] = equations.persistence(), equations.long_run_variance()
        reverts = (persistence < _INTEGRATED) & np.isfinite(variance)
        if model.variance == "egarch":  # whose limit is exponential in 1 / (1 - persistence)
            reverts &= np.abs(np.log(variance / estimates.presample)) < np.log(_OUT_OF_REACH)
    return persistence, np.where(reverts, variance, np.nan)


def ignores_shocks(model: Model, estimates: Estimates) -> Flags:
    """Whether a fit found no clustering: its variance does not respond to returns."""
    if model.variance in ("constant", "ewma"):
        return np.zeros(len(estimates.values), dtype=np.bool_)
    fits = TermValues(estimates.terms, estimates.values)
    responses = fits.lags("alpha")
    if model.variance != "aparch":  # whose gamma only tilts alpha's response
        responses = np.hstack((responses, fits.lags("gamma")))
    return np.asarray((np.abs(responses) < _ZERO).all(axis=1))
