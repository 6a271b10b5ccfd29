"""The standardised shocks' distributions: tails and expectations, for many fits at once."""

from functools import lru_cache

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

STRATA = 4096
_SCORES = special.ndtri((np.arange(STRATA) + 0.5) / STRATA)
_KNOTS = np.linspace(_SCORES[0], _SCORES[-1], 65)


def _student_mean_below(nu: Floats, edge: Floats | float) -> Floats:
    """E[x; x < edge] for Student's t at unit variance."""
    kernel = (1 + edge**2 / (nu - 2)) ** ((1 - nu) / 2)
    return np.asarray(-kernel * np.sqrt(nu - 2) / ((nu - 1) * special.beta(0.5, nu / 2)))


def _skewed_moments(nu: Floats, skew: Floats) -> tuple[Floats, Floats]:
    """The mean and deviation of a unit Student's t with its halves stretched by 1 -/+ skew."""
    mean = -4 * skew * _student_mean_below(nu, 0.0)
    return mean, np.sqrt(1 + 3 * skew**2 - mean**2)


def _ged_scale(nu: Floats) -> Floats:
    return np.asarray(np.exp((special.gammaln(1 / nu) - special.gammaln(3 / nu)) / 2))


def node_weights(name: str, fits: TermValues) -> Floats:
    """Fit x node: probabilities such that E f(z) = sum of weights * f(NODES)."""
    nu, skew = fits.total("shape")[:, None], fits.total("skew")[:, None]
    if name == "normal":
        density = np.exp(-(NODES**2) / 2)
    elif name == "ged":
        with np.errstate(over="ignore"):
            density = np.exp(-((np.abs(NODES) / _ged_scale(nu)) ** nu))
    else:
        mean, deviation = _skewed_moments(nu, skew)
        x = mean + deviation * NODES
        density = (1 + (x / (1 + np.sign(x) * skew)) ** 2 / (nu - 2)) ** (-(nu + 1) / 2)
    weights = density * np.abs(NODES)
    return np.asarray(np.zeros_like(nu) + weights / weights.sum(axis=-1, keepdims=True))


@lru_cache(maxsize=64)
def strata(name: str, shape: float, skew: float) -> Floats:
    """The medians of equally likely slices of one distribution, interpolated from a few."""
    exact = quantile_function(name, special.ndtr(_KNOTS), shape, skew)
    return np.asarray(np.sinh(np.interp(_SCORES, _KNOTS, np.arcsinh(exact))))


def downside_share(name: str, fits: TermValues) -> Floats:
    """The part of the variance that comes from negative shocks."""
    if name != "skewt":
        return np.full(len(fits.values), 0.5)
    # With the longer tail on the left, every negative shock lies in the left half.
    nu, skew = fits.total("shape"), fits.total("skew")
    (mean, deviation), stretch = _skewed_moments(nu, -np.abs(skew)), 1 + np.abs(skew)
    edge = mean / stretch
    below, first = special.stdtr(nu, edge * np.sqrt(nu / (nu - 2))), _student_mean_below(nu, edge)
    squared_gap = special.stdtr(nu - 2, edge) - edge * first + edge**2 * below
    longer = stretch**3 * squared_gap / deviation**2
    return np.asarray(np.where(skew < 0, longer, 1 - longer))


def tail_quantiles(model: Model, estimates: Estimates) -> Floats:
    """Window x 4: the 5%, 2.5% and 1% quantiles, and the mean below the 2.5% quantile."""
    name, levels, level = model.distribution, np.array(LEVELS), LEVELS[SHORTFALL]
    if name == "normal":
        quantiles = special.ndtri(levels)
        density = np.exp(-(quantiles[SHORTFALL] ** 2) / 2) / np.sqrt(2 * np.pi)
        return np.tile(np.append(quantiles, -density / level), (len(estimates.values), 1))
    shapes = estimates.values[:, positions(estimates.terms, "shape", "skew")]
    nu = shapes[:, :1]
    if name == "t":
        return np.asarray(student_tails(nu) * np.sqrt((nu - 2) / nu))
    quantiles = np.reshape([quantile_function(name, levels, *row) for row in shapes], (-1, 3))
    edge = quantiles[:, [SHORTFALL]]
    if name == "ged":
        mean_size = _ged_scale(nu) * special.gamma(2 / nu) / special.gamma(1 / nu)
        below = -mean_size / 2 * special.gammaincc(2 / nu, (-edge / _ged_scale(nu)) ** nu)
    else:  # the skew's bounds keep this quantile in the left half
        (mean, deviation), stretch = _skewed_moments(nu, shapes[:, 1:]), 1 - shapes[:, 1:]
        stretched = stretch**2 * _student_mean_below(nu, (mean + deviation * edge) / stretch)
        below = (stretched - mean * level) / deviation
    return np.hstack((quantiles, below / level))


def student_tails(nu: Floats) -> Floats:
    """The same four figures for an unscaled Student-t, from a column of degrees of freedom."""
    quantiles = special.stdtrit(nu, LEVELS)
    edge = quantiles[:, [SHORTFALL]]
    density = (1 + edge**2 / nu) ** (-(nu + 1) / 2) / (np.sqrt(nu) * special.beta(0.5, nu / 2))
    shortfall = -density * (nu + edge**2) / ((nu - 1) * LEVELS[SHORTFALL])
    return np.hstack((quantiles, shortfall))
