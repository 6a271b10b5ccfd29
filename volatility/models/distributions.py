"""The standardised shocks' distributions: tails and expectations."""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy import special

from schemas.settings.model import Model
from volatility.arrays import Estimates, Floats
from volatility.formulas.quantiles import quantiles as quantile_function
from volatility.models.terms import TermValues, positions

LEVELS = (0.05, 0.025, 0.01)
SHORTFALL = 1  # the level whose tail mean is wanted

# The trapezoid rule in log |z| converges fast in spite of a kink at 0 and heavy tails.
_SPACING = 0.125
_SIZES = np.exp(np.arange(-16, 16, _SPACING))
NODES = np.concatenate((-_SIZES[::-1], _SIZES))


def arch_distribution(name: str) -> Any:
    """arch's class for one of our names."""
    from arch.univariate import GeneralizedError, Normal, SkewStudent, StudentsT

    kinds: Any = {"normal": Normal, "t": StudentsT, "skewt": SkewStudent, "ged": GeneralizedError}
    return kinds[name]()


def shape_of(fit: TermValues) -> tuple[float, ...]:
    """One fit's shape and skew, as far as it has them."""
    return tuple(fit.values[positions(fit.terms, "shape", "skew")])


@lru_cache(maxsize=64)
def node_weights(name: str, shape: tuple[float, ...]) -> Floats:
    """Probabilities such that E f(z) = weights @ f(NODES)."""
    with np.errstate(over="ignore"):
        log_density = arch_distribution(name).loglikelihood(
            np.array(shape), NODES, np.ones_like(NODES), individual=True
        )
    weights: Floats = np.exp(log_density) * np.abs(NODES)
    weights /= weights.sum()
    return weights


@lru_cache(maxsize=64)
def strata(name: str, shape: tuple[float, ...], count: int) -> Floats:
    """The medians of `count` equally likely slices of the distribution."""
    return quantile_function(name, (np.arange(count) + 0.5) / count, *shape)


@lru_cache(maxsize=64)
def downside_share(name: str, shape: tuple[float, ...]) -> float:
    """The part of the variance that comes from negative shocks."""
    if name != "skewt":
        return 0.5
    return float(arch_distribution("skewt").partial_moment(2, 0.0, np.array(shape)))


def tail_quantiles(model: Model, estimates: Estimates) -> Floats:
    """Window x 4: the 5%, 2.5% and 1% quantiles, and the mean below the 2.5% quantile."""
    if model.distribution == "normal":
        quantiles = special.ndtri(LEVELS)
        density = np.exp(-(quantiles[SHORTFALL] ** 2) / 2) / np.sqrt(2 * np.pi)
        tails = np.append(quantiles, -density / LEVELS[SHORTFALL])
        return np.tile(tails, (len(estimates.values), 1))
    # Between refits many windows share a fit.
    all_shapes = estimates.values[:, positions(estimates.terms, "shape", "skew")]
    shapes, which = np.unique(all_shapes, axis=0, return_inverse=True)
    known = np.isfinite(shapes).all(axis=1)
    table = np.full((len(shapes), len(LEVELS) + 1), np.nan)
    if model.distribution == "t":
        nu = shapes[known]
        table[known] = student_tails(nu) * np.sqrt((nu - 2) / nu)
    else:
        for row in np.flatnonzero(known):
            table[row] = _arch_tails(model.distribution, shapes[row])
    return table[which]


def student_tails(nu: Floats) -> Floats:
    """The same four figures for an unscaled Student-t, from a column of degrees of freedom."""
    quantiles = special.stdtrit(nu, LEVELS)
    edge = quantiles[:, [SHORTFALL]]
    density = (1 + edge**2 / nu) ** (-(nu + 1) / 2) / (np.sqrt(nu) * special.beta(0.5, nu / 2))
    shortfall = -density * (nu + edge**2) / ((nu - 1) * LEVELS[SHORTFALL])
    return np.hstack((quantiles, shortfall))


def _arch_tails(name: str, shape: Floats) -> Floats:
    quantiles = quantile_function(name, np.array(LEVELS), *shape)
    below = arch_distribution(name).partial_moment(1, float(quantiles[SHORTFALL]), shape)
    return np.append(quantiles, below / LEVELS[SHORTFALL])
