"""The ensemble's variance, from its regression's and its GJR fit's."""

import math

import numpy as np

from volatility.arrays import Floats, Ints, Projection, Residuals
from volatility.compilation import compiled
from volatility.ensemble.regression import NextSessions, RegressionWindows
from volatility.ensemble.weights import GJR_SHARE, span_weights


def blend_projection(gjr: Projection, ahead: NextSessions) -> Projection:
    """The next session's variance is the weighted mean. Later ones are GJR's, corrected by span."""
    totals = np.column_stack([gjr.volatility, gjr.horizon_volatility]) ** 2
    first = GJR_SHARE * totals[:, 0] + (1 - GJR_SHARE) * ahead.variance
    logs = (span_terms(totals[:, 0], ahead) * span_weights()).sum(axis=2)
    later = np.cumsum(np.diff(totals) * np.exp(logs), axis=1)
    return Projection(gjr.mean, np.sqrt(first), np.sqrt(first[:, None] + later))


def span_terms(gjr_variance: Floats, ahead: NextSessions) -> Floats:
    """Forecast x span x SPAN_TERMS. What carries over is today's disagreement with GJR."""
    carry = np.log(GJR_SHARE + (1 - GJR_SHARE) * ahead.seasonally_adjusted / gjr_variance)
    return np.stack(np.broadcast_arrays(carry[:, None], ahead.earnings), axis=2)


def blend_residuals(gjr: Residuals, windows: RegressionWindows) -> Residuals:
    """Turn GJR's paths into the ensemble's, in place. GJR stands alone for the first returns."""
    _blend_paths(windows.variances, windows.start, gjr.bounds, gjr.volatility, gjr.standardized)
    return gjr


@compiled()
def _blend_paths(
    variances: Floats, start: Ints, bounds: Ints, volatility: Floats, standardized: Floats
) -> None:
    for window in range(len(start)):
        low, high = bounds[window], bounds[window + 1]
        deviations, shocks = volatility[low:high], standardized[low:high]
        regression = variances[start[window] :]
        for t in range(len(deviations)):
            fitted = deviations[t] ** 2
            other = regression[t] if regression[t] > 0 else fitted
            blended = math.sqrt(GJR_SHARE * fitted + (1 - GJR_SHARE) * other)
            shocks[t] *= deviations[t] / blended
            deviations[t] = blended
