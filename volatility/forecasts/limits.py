"""The floor and the ceiling between which a model's forecast is published."""

import numpy as np

from schemas.settings.model import Model
from volatility.arrays import Estimates, Floats, Residuals, Windows
from volatility.forecasts.filters import project, residuals
from volatility.forecasts.refits import chunks
from volatility.models import EWMA, ewma_estimates

# A fit with next to no alpha1 can stay calm through a crash, so no forecast falls below this.
# A switch to EWMA itself would be a step, and three times too high after most lone jumps.
LEAST_SHARE_OF_EWMA = 1 / 3
# Where many returns are 0, a fit can expect next to nothing after one more.
LEAST_SHARE_OF_SHOCKS = 1 / 10
# Above both of these, a model's forecasts proved far too high, but EWMA's often too low.
MOST_TIMES_EWMA, MOST_TIMES_SHOCKS = 3, 1.5
# The ensemble foresees earnings reports, and is right to go further.
ENSEMBLE_MOST_TIMES_EWMA = 10


def limits(
    model: Model, ewma: Floats, recent_shocks: Floats, mean_squared_shock: Floats
) -> tuple[Floats, Floats]:
    """The least volatility that is published, and the most.

    A model with a short memory, or whose mean explains much, may rightly be far below EWMA, and in
    a calm spell any may be far above it, but not far from its own window's shocks as well.

    No likelihood tests a fit's response to the newest shock, which in EGARCH is exponential. Nor
    does it pin down the variance of a t whose shape is near 2.
    """
    usual = np.sqrt(mean_squared_shock)
    times = ENSEMBLE_MOST_TIMES_EWMA if model.variance == "ensemble" else MOST_TIMES_EWMA
    most = np.maximum(times * np.maximum(ewma, recent_shocks), MOST_TIMES_SHOCKS * usual)
    remembers = model.variance != "constant" and model.garch_lags > 0
    if remembers and model.x is None and model.returns != "none":
        return LEAST_SHARE_OF_EWMA * ewma, most
    return LEAST_SHARE_OF_SHOCKS * np.minimum(ewma, usual), most


def ewma_of_shocks(model: Model, fits: Estimates, windows: Windows) -> Floats:
    """For levels with no `ar` or `d`, whose shocks can dwarf the changes. For other models, 0."""
    sizes = np.zeros(len(windows))
    if model.returns == "none" and not (model.ar or model.d):
        for some in chunks(np.arange(len(windows)), windows):
            own = residuals(model, fits.take(some), windows.take(some))
            values = own.standardized * own.volatility
            shocks = Windows(
                values, np.zeros(len(values), np.int32), own.bounds[:-1], own.bounds[1:]
            )
            sizes[some] = project(EWMA, ewma_estimates(shocks), shocks).volatility
    return sizes


def clip(volatility: Floats, least: Floats, most: Floats) -> Floats:
    """A missing limit does not bind, and a missing volatility stays so."""
    return np.where(volatility < least, least, np.where(volatility > most, most, volatility))


def inflation(model: Model, fits: Estimates, windows: Windows, published: Floats) -> Floats:
    """How much of each forecast's cut was too high all through its window, as a ratio from 1 up.

    The residuals are too small by as much, so the cut would otherwise understate VaR.
    """
    ratios = np.ones(len(windows))
    if (high := published >= MOST_TIMES_SHOCKS * np.sqrt(fits.presample)).any():
        cuts = project(model, fits.take(high), windows.take(high)).volatility / published[high]
        cut = np.flatnonzero(high)[cuts > 1]
        shocks = residuals(model, fits.take(cut), windows.take(cut))
        sizes = [np.mean(own**2) for own in np.split(shocks.standardized, shocks.bounds[1:])[:-1]]
        ratios[cut] = np.fmax(np.minimum(cuts[cuts > 1], 1 / np.sqrt(sizes)), 1)
    return ratios


def residuals_behind(
    model: Model, fits: Estimates, windows: Windows, published: Floats
) -> Residuals:
    """The paths that go with the published forecasts: the fits' own, less their inflation."""
    own, ratios = residuals(model, fits, windows), inflation(model, fits, windows, published)
    for window in np.flatnonzero(ratios > 1):
        path = slice(own.bounds[window], own.bounds[window + 1])
        own.standardized[path] *= ratios[window]
        own.volatility[path] /= ratios[window]
    return own
