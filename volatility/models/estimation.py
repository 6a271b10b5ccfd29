"""Which engine fits which model."""

from dataclasses import fields

import numpy as np

from schemas.settings.model import Model
from volatility.arrays import Estimates, Flags, Windows
from volatility.engine.fitting import fit_first_order
from volatility.models import ewma, general, pool

_ARRAYS = [field.name for field in fields(Estimates)[1:]]
_AT_ONCE = 512  # regressions held in memory for arch's workers


def is_first_order(model: Model) -> bool:
    """Whether the model is one of the four that have a vector likelihood of their own."""
    return (
        model.variance in ("garch", "gjr")
        and model.arch_lags == model.garch_lags == 1
        and model.distribution in ("normal", "t")
        and not (model.ar or model.d or model.ma or model.x_lags)
    )


def fit_cost(model: Model) -> float:
    """Roughly how many fits of the default model take as long as one of this, with its forecast."""
    if model.variance == "ewma":
        return 1
    if model.engine == "arch":
        return 500
    if is_first_order(model):
        return 1 if model.distribution == "normal" else 3
    if model.variance == "constant" and model.distribution == "normal" and not model.ma:
        return 2 + len(model.terms) ** 2 / 90  # least squares
    weight = {"constant": 0.5, "egarch": 2, "aparch": 3}.get(model.variance, 1)
    return weight * (3 + len(model.terms) ** 2 / 6) * (1 + min(model.ar, model.ma))


def estimate(model: Model, windows: Windows) -> Estimates:
    """Fit each window. One that cannot be fitted has converged = False, and no numbers."""
    if model.variance == "ewma":
        return ewma.configured_estimates(model, windows)
    estimates, degenerate = _fit(model, windows)
    for_arch = np.flatnonzero(~degenerate & (~estimates.converged | (model.engine == "arch")))
    for first in range(0, len(for_arch), _AT_ONCE):
        some = for_arch[first : first + _AT_ONCE]
        regressions = general.regressions(model, windows.take(some))
        if not regressions:
            continue
        which, ends = some[list(regressions)], pool.search_all(model, list(regressions.values()))
        fits, _ = general.fit(model, windows.take(which), ends)
        for name in _ARRAYS:
            getattr(estimates, name)[which] = getattr(fits, name)
    estimates.by_arch[for_arch] = True
    estimates.by_arch[:] |= model.engine == "arch"
    return estimates


def _fit(model: Model, windows: Windows) -> tuple[Estimates, Flags]:
    """Our own fits, and which windows are degenerate. That holds for arch too."""
    if is_first_order(model):
        asymmetric, student = model.variance == "gjr", model.distribution == "t"
        return fit_first_order(windows, model.constant, asymmetric, student)
    return general.fit(model, windows)
