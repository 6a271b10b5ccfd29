"""Which engine fits which model."""

from dataclasses import fields

import numpy as np

from schemas.settings.model import Model
from volatility import engine
from volatility.arrays import Estimates, Windows
from volatility.models import ewma, pool
from volatility.models.mean import Regression
from volatility.models.scaling import is_estimable
from volatility.models.terms import blank_estimates

_ARRAYS = [field.name for field in fields(Estimates)[1:]]
_AT_ONCE = 512  # regressions held in memory for the workers


def engine_covers(model: Model) -> bool:
    """Whether the numba engine has the model's equations."""
    return (
        model.variance in ("garch", "gjr")
        and model.arch_lags == model.garch_lags == 1
        and model.distribution in ("normal", "t")
        and not (model.ar or model.d or model.ma or model.x_lags)
    )


def runs_on_numba(model: Model) -> bool:
    """Whether the model's fits are the fast kind, which need arch only as a second opinion."""
    return model.variance == "ewma" or (model.engine == "auto" and engine_covers(model))


def estimate(model: Model, windows: Windows) -> Estimates:
    """Fit each window. One that cannot be fitted has converged = False."""
    if model.variance == "ewma":
        return ewma.configured_estimates(model, windows)
    if runs_on_numba(model):
        estimates = engine.fit(
            windows,
            constant=model.constant,
            asymmetric=model.variance == "gjr",
            student=model.distribution == "t",
        )
    else:
        n_obs = np.maximum(windows.lengths - model.held_back, 0)
        estimates = blank_estimates(model.terms, n_obs, by_arch=True)
    _fill_from_arch(model, windows, estimates)
    return estimates


def _fill_from_arch(model: Model, windows: Windows, estimates: Estimates) -> None:
    long_enough = windows.lengths > model.held_back + len(model.terms)
    open_windows = np.flatnonzero(~estimates.converged & long_enough).tolist()
    for first in range(0, len(open_windows), _AT_ONCE):
        regressions = {
            index: regression
            for index in open_windows[first : first + _AT_ONCE]
            if is_estimable(regression := Regression.of(model, windows, index))
        }
        fits = pool.fit_all(model, list(regressions.values()))
        for index, fit in zip(regressions, fits, strict=True):
            for name in _ARRAYS:
                getattr(estimates, name)[index] = getattr(fit, name)[0]
