"""Where the search for a maximum begins, in standard units."""

import numpy as np

from schemas.settings.model import Model
from volatility.arrays import Floats
from volatility.models.mean import Regression
from volatility.models.terms import positions

# Total alpha and beta: the usual case, short memory and very long memory each have their optima.
_MEMORIES = ((0.08, 0.88), (0.25, 0.35), (0.015, 0.98))
_SHAPES = {"normal": 0.0, "t": 6.0, "skewt": 6.0, "ged": 1.4}


def starts(model: Model, regression: Regression) -> list[Floats]:
    """Each start of the mean and of the variance, at least once."""
    means, variances = _mean_starts(model, regression), _variance_starts(model)
    count = max(len(means), len(variances))
    return [means[i % len(means)] + variances[i % len(variances)] for i in range(count)]


def _mean_starts(model: Model, regression: Regression) -> list[Floats]:
    ar, ma = positions(model.terms, "ar"), positions(model.terms, "ma")
    plain = np.zeros(len(model.terms))
    plain[: len(regression.columns)] = np.linalg.lstsq(regression.columns.T, regression.target)[0]
    if not (model.ar and model.ma):
        return [plain]
    # The mean's own limits apply from here, and a price level's root may be just past them.
    largest = np.abs(np.roots(np.append(1.0, -plain[ar]))).max()
    if largest > 0.999:
        plain[ar] *= (0.999 / largest) ** np.arange(1, model.ar + 1)
    # No start has AR and MA roots that cancel. The optima along that ridge fit the first few
    # shocks by accident, and their mean reversion would understate the risk of long horizons.
    moving_average = np.zeros(len(model.terms))
    moving_average[ma[0]] = np.clip(plain[ar[0]], -0.9, 0.9)
    return [plain, moving_average]


def _variance_starts(model: Model) -> list[Floats]:
    vectors = []
    for alpha, beta in ((0.0, 0.0),) if model.variance == "constant" else _MEMORIES:
        if model.garch_lags == 0:
            alpha, beta = 3 * alpha, 0.0
        totals = {"omega": 1 - alpha - beta, "alpha": alpha, "beta": beta}
        if model.variance == "egarch":
            totals = {"alpha": 2 * alpha, "beta": alpha + beta if beta else 0.0}
        totals |= {"delta": 1.5, "shape": _SHAPES[model.distribution]}
        vector = np.zeros(len(model.terms))
        for stem, total in totals.items():
            places = positions(model.terms, stem)
            vector[places] = total / max(len(places), 1)
        vectors.append(vector)
    if model.garch_lags > 1:
        # Memory that skips to the last lag is often an optimum of its own.
        betas, skipping = positions(model.terms, "beta"), vectors[0].copy()
        skipping[betas] = 0.0
        skipping[betas[-1]] = vectors[0][betas].sum()
        vectors.append(skipping)
    return vectors
