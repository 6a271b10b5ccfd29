"""The compiled engine: GARCH(1,1) and GJR(1,1), with normal or Student-t errors."""

from volatility.engine.filtering import next_variance, residuals
from volatility.engine.fitting import fit

__all__ = ["fit", "next_variance", "residuals"]
