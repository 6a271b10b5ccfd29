"""Running fits through windows and past their ends, for the ensemble as for any other model."""

from schemas.settings.model import Model
from volatility import models
from volatility.arrays import Estimates, Projection, Residuals, Windows
from volatility.ensemble.blend import blend_projection, blend_residuals
from volatility.ensemble.regression import RegressionWindows


def residuals(model: Model, fits: Estimates, windows: Windows) -> Residuals:
    """Each window's standardised shocks and volatilities."""
    own = models.residuals(model.fitted, fits, windows)
    return blend_residuals(own, windows) if isinstance(windows, RegressionWindows) else own


def project(model: Model, fits: Estimates, windows: Windows) -> Projection:
    """What is expected after each window."""
    own = models.project(model.fitted, fits, windows)
    return blend_projection(own, windows.ahead) if isinstance(windows, RegressionWindows) else own
