"""Where the search for a maximum begins, in standard units."""

from functools import cache

import numpy as np

from schemas.settings.model import Model
from volatility.arrays import Floats
from volatility.models.terms import positions

_Memory = tuple[float, float, int | None]  # total alpha, total beta, and the last one's only lag

# The usual case, short memory and very long memory each have their optima.
_MEMORIES = ((0.08, 0.88), (0.25, 0.35), (0.015, 0.98))
# For windows where those disagree.
_WIDER = ((0.03, 0.7), (0.3, 0.0), (0.002, 0.996), (0.3, 0.68))
# APARCH's gamma and delta. With one lag and little memory, each corner often has an optimum.
_CORNERS = ((0.9, 0.6), (-0.9, 0.6), (0.9, 3.8), (-0.9, 3.8))
# By the shorter order: AR terms that the MA terms cancel. Optima lie all along that ridge. No start
# is near a root of 1, where mean reversion found by accident would understate long horizons' risk.
_COMMON_FACTORS = ((), ((-0.8,), (0.4,)), ((1.3, -0.8), (-1.3, -0.8)))
_SHAPES = {"normal": 0.0, "t": 6.0, "skewt": 6.0, "ged": 1.4}


@cache
def starts(model: Model) -> tuple[Floats, int, int]:
    """Start x term, with NaN for a least-squares estimate; how many of them vary the mean; and how
    many every window needs."""
    constant = model.variance == "constant"
    usual, *others = [(0.0, 0.0, None)] if constant else [(*pair, None) for pair in _MEMORIES]
    wider: list[_Memory] = [] if constant else [(*pair, None) for pair in _WIDER]
    memories: list[_Memory] = [*others]
    if model.garch_lags > 1:
        # Memory that skips to one lag is often an optimum of its own.
        memories.append((*_MEMORIES[0], -1))
        wider += [(*_MEMORIES[0], lag) for lag in range(model.garch_lags - 1)]
    elif model.garch_lags == 0 and model.arch_lags > 1:
        # So is a response at one lag alone, to an outlier that came that long after another.
        wider += [(0.3, 0.0, lag) for lag in range(model.arch_lags)]
    means = _mean_starts(model)
    table = [mean + _variance_start(model, *usual) for mean in means]
    table += [means[0] + _variance_start(model, *memory) for memory in memories + wider]
    for gamma, delta in _CORNERS if model.variance == "aparch" and model.arch_lags == 1 else ():
        table.append(means[0] + _variance_start(model, 0.05, 0.0, None))
        table[-1][positions(model.terms, "gamma")] = gamma
        table[-1][positions(model.terms, "delta")] = delta
    return np.array(table), len(means), len(means) + len(memories)


def _mean_starts(model: Model) -> list[Floats]:
    ar, ma = positions(model.terms, "ar"), positions(model.terms, "ma")
    means = [np.zeros(len(model.terms))]
    means[0][positions(model.terms, "mu", "ar", "x")] = np.nan
    for factor in _COMMON_FACTORS[min(model.ar, model.ma, 2)]:
        means.append(np.zeros(len(model.terms)))
        means[-1][ar[: len(factor)]], means[-1][ma[: len(factor)]] = factor, np.negative(factor)
    return means


def _variance_start(model: Model, alpha: float, beta: float, lag: int | None) -> Floats:
    """Alpha and beta are spread evenly over their lags. A given lag takes all of beta, or in ARCH
    all of alpha."""
    if model.garch_lags == 0:
        alpha, beta = 3 * alpha, 0.0
    totals = {"omega": 1 - alpha - beta, "alpha": alpha, "beta": beta}
    if model.variance == "egarch":
        totals = {"alpha": 2 * alpha, "beta": alpha + beta if beta else 0.0}
    totals |= {"delta": 1.5, "shape": _SHAPES[model.distribution]}
    vector = np.zeros(len(model.terms))
    for stem, total in totals.items():
        places = positions(model.terms, stem)
        if stem == ("beta" if model.garch_lags else "alpha") and lag is not None:
            places = places[[lag]]
        vector[places] = total / max(len(places), 1)
    return vector
