"""Running a fit through a window, and on past its end."""

from collections.abc import Iterator

import numpy as np

from schemas.settings.model import Model
from volatility import engine
from volatility.arrays import HORIZONS, Estimates, Floats, Ints, Projection, Residuals, Windows
from volatility.compilation import compiled
from volatility.models import ewma
from volatility.models.estimation import engine_covers
from volatility.models.mean import Regression, mean_values, shock_weights
from volatility.models.persistence import symmetric_persistence, variance_equation
from volatility.models.reversion import revert
from volatility.models.terms import TermValues

_STEPS = HORIZONS[-1]


def residuals(model: Model, estimates: Estimates, windows: Windows) -> Residuals:
    """Each window's standardised shocks and volatilities under its fit."""
    if engine_covers(model) or model.variance == "ewma":
        return engine.residuals(estimates, windows)
    bounds = np.append(0, np.cumsum(np.maximum(windows.lengths - model.held_back, 0)))
    standardized, volatility = np.full((2, bounds[-1]), np.nan)
    with np.errstate(all="ignore"):
        for index, fit, regression in _fitted(model, estimates, windows):
            shocks = regression.shocks(mean_values(fit))
            variance = variance_equation(model, fit).filter(shocks, estimates.presample[index])
            path = slice(bounds[index], bounds[index + 1])
            volatility[path] = np.sqrt(variance[:-1])
            standardized[path] = shocks / volatility[path]
    return Residuals(standardized, volatility, bounds)


def project(model: Model, estimates: Estimates, windows: Windows) -> Projection:
    """What each fit expects after its window, which need not be the one it was fitted to."""
    if engine_covers(model) or model.variance == "ewma":
        return _project_first_order(model, estimates, windows)
    mean, variance = np.full((2, len(windows)), np.nan)
    horizons = np.full((len(windows), len(HORIZONS)), np.nan)
    with np.errstate(all="ignore"):
        for index, fit, regression in _fitted(model, estimates, windows):
            shocks = regression.shocks(mean_values(fit))
            equation, presample = variance_equation(model, fit), estimates.presample[index]
            path = equation.forecast(shocks, presample, _STEPS, _seed(windows, index))
            if model.variance != "constant":
                revert(path, equation.persistence(), presample, shocks, 0.0)
            weights = shock_weights(model, fit, _STEPS) ** 2
            mean[index], variance[index] = regression.next_mean(mean_values(fit), shocks), path[0]
            horizons[index] = [path[:steps] @ weights[:steps][::-1] for steps in HORIZONS]
        return Projection(mean, np.sqrt(variance), np.sqrt(horizons))


def _project_first_order(model: Model, estimates: Estimates, windows: Windows) -> Projection:
    fits = TermValues(estimates.terms, estimates.values)
    mean = fits.total("mu")
    if model.variance == "ewma":
        variance = ewma.next_variance(mean, estimates.presample, windows)
        horizons = np.outer(variance, HORIZONS)
    else:
        variance = engine.next_variance(estimates, windows)
        horizons = np.empty((len(windows), len(HORIZONS)))
        persistence = np.minimum(symmetric_persistence(fits), 1.0)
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


def _fitted(
    model: Model, estimates: Estimates, windows: Windows
) -> Iterator[tuple[int, TermValues, Regression]]:
    usable = np.isfinite(estimates.values).all(axis=1) & (windows.lengths > model.held_back)
    for index in np.flatnonzero(usable).tolist():
        fit = TermValues(estimates.terms, estimates.values[index])
        yield index, fit, Regression.of(model, windows, index)


def _seed(windows: Windows, index: int) -> list[int]:
    """The last date and the recent ups and downs, which rounding and rescaling leave alone."""
    stop = windows.stop[index]
    recent = windows.values[max(windows.start[index], stop - 64) : stop]
    return [abs(int(windows.days[stop - 1])), *np.packbits(recent > 0).tolist()]
