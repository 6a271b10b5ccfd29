"""The model family: estimation by either engine, filtering and forecasts.

Everything works on many windows at once, and fit i goes with window i.
"""

from volatility.models.distributions import tail_quantiles
from volatility.models.estimation import estimate, fit_cost
from volatility.models.ewma import EWMA, ewma_estimates
from volatility.models.persistence import ignores_shocks, long_run
from volatility.models.projection import horizon_multiples, project, residuals
from volatility.models.regressor import with_regressor

__all__ = [
    "EWMA",
    "estimate",
    "ewma_estimates",
    "fit_cost",
    "horizon_multiples",
    "ignores_shocks",
    "long_run",
    "project",
    "residuals",
    "tail_quantiles",
    "with_regressor",
]
