"""Running a fit through a window, and on past its end."""

import numpy as np

from schemas.settings.model import Model
from volatility import engine
from volatility.arrays import HORIZONS, Estimates, Floats, Ints, Projection, Residuals, Windows
from volatility.compilation import compiled
from volatility.models import ewma, general
from volatility.models.estimation import is_first_order
from volatility.models.persistence import variance_equation
from volatility.models.recursion import recurse, with_roots_within
from volatility.models.reversion import revert
from volatility.models.terms import TermValues

_STEPS = HORIZONS[-1]
_AT_ONCE = 64  # windows whose paths are held in memory


def residuals(model: Model, estimates: Estimates, windows: Windows) -> Residuals:
    """Each window's standardised shocks and volatilities under its fit."""
    if is_first_order(model) or model.variance == "ewma":
        return engine.residuals(estimates, windows)
    paths = general.run(model, estimates, windows)
    with np.errstate(all="ignore"):
        return Residuals(paths.shocks / paths.volatility, paths.volatility, paths.bounds)


def project(model: Model, estimates: Estimates, windows: Windows) -> Projection:
    """What each fit expects after its window, which need not be the one it was fitted to."""
    if is_first_order(model) or model.variance == "ewma":
        return _project_first_order(model, estimates, windows)
    mean, variance = np.full((2, len(windows)), np.nan)
    horizons = np.full((len(windows), len(HORIZONS)), np.nan)
    with np.errstate(all="ignore"):
        for first in range(0, len(windows), _AT_ONCE):
            some = slice(first, first + _AT_ONCE)
            fits = TermValues(estimates.terms, estimates.values[some])
            mean[some], paths = _expected_variances(model, estimates.take(some), windows.take(some))
            variance[some], weights = paths[:, 0], _shock_weights(model, fits) ** 2
            for column, steps in enumerate(HORIZONS):
                parts = paths[:, :steps] * weights[:, steps - 1 :: -1]
                horizons[some, column] = parts.sum(axis=1)
        return Projection(mean, np.sqrt(variance), np.sqrt(horizons))


def horizon_multiples(model: Model, estimates: Estimates) -> Floats:
    """Fit x horizon: the volatility if every session's were 1."""
    weights = _shock_weights(model, TermValues(estimates.terms, estimates.values))
    return np.sqrt(np.cumsum(weights**2, axis=1))[:, np.array(HORIZONS) - 1]


def _expected_variances(
    model: Model, estimates: Estimates, windows: Windows
) -> tuple[Floats, Floats]:
    """The next mean, and window x session for a year."""
    past = general.run(model, estimates, windows)
    equations = variance_equation(model, TermValues(estimates.terms, estimates.values))
    paths = equations.forecast(past.known, past.peak, _STEPS)
    if model.variance != "constant":
        shocks = np.split(past.shocks, past.bounds[1:-1])
        figures = zip(paths, equations.persistence(), estimates.presample, shocks, strict=True)
        for path, persistence, presample, own_shocks in figures:
            revert(path, persistence, presample, own_shocks, 0.0)
    return past.mean, paths


def _shock_weights(model: Model, fits: TermValues) -> Floats:
    """What a unit shock adds to the cumulative return, or to the level, 0, 1, ... sessions on."""
    impulses = np.column_stack((np.ones(len(fits.values)), fits.lags("ma")))
    # A price that has soared can fit a root of 1.02, which would grow a shock 150-fold in a year.
    weights = recurse(impulses, with_roots_within(fits.lags("ar"), 1.0), _STEPS)
    for _ in range(model.d + (model.returns != "none")):
        weights = np.cumsum(weights, axis=1)
    return weights


def _project_first_order(model: Model, estimates: Estimates, windows: Windows) -> Projection:
    fits = TermValues(estimates.terms, estimates.values)
    mean = fits.total("mu")
    if model.variance == "ewma":
        variance = ewma.next_variance(mean, estimates.presample, windows)
        horizons = np.outer(variance, HORIZONS)
    else:
        variance = engine.next_variance(estimates, windows)
        horizons = np.empty((len(windows), len(HORIZONS)))
        persistence = np.minimum(variance_equation(model, fits).persistence(), 1.0)
        figures = np.column_stack(
            [variance, mean, fits.total("omega"), persistence, estimates.presample]
        )
        cumulative = model.returns != "none"
        _term_structure(figures, windows.values, windows.start, windows.stop, cumulative, horizons)
    return Projection(mean, np.sqrt(variance), np.sqrt(horizons))


@compiled()
def _term_structure(
    figures: Floats, values: Floats, start: Ints, stop: Ints, cumulative: bool, out: Floats
) -> None:
    """Step by step, because the closed form loses its digits as persistence nears 1."""
    path = np.empty(_STEPS)
    for i in range(len(figures)):
        variance, mean, omega, persistence, presample = figures[i]
        for step in range(_STEPS):
            path[step], variance = variance, omega + persistence * variance
        revert(path, persistence, presample, values[start[i] : stop[i]], mean)
        for column, steps in enumerate(HORIZONS):
            out[i, column] = path[:steps].sum() if cumulative else path[steps - 1]
