"""One [[models]] entry."""

from typing import Literal

from pydantic import Field

from schemas.section import Section

ReturnKind = Literal["log", "simple", "difference", "none"]


class Model(Section):
    """A mean equation, a variance equation and a distribution, and how they are refitted."""

    name: str = Field(default="garch", pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$")
    """The model's name in every table."""
    symbols: tuple[str, ...] | None = None
    """The symbols to model; all by default."""
    returns: ReturnKind = "log"
    """Percent log or simple returns, price differences, or the price level itself."""
    window: int = Field(default=2520, ge=0)
    """The most recent returns in a fit; 0 for all."""
    min_observations: int = Field(default=250, ge=20)
    """With fewer returns than this, EWMA stands in."""
    refit: Literal["daily", "weekly", "monthly"] = "daily"
    """Refit on every session, or on the first of each calendar week or month."""
    engine: Literal["auto", "arch"] = "auto"
    """`auto` uses the numba engine where it covers the model, and arch elsewhere."""
    variance: Literal["garch", "gjr", "egarch", "aparch", "ewma", "constant"] = "garch"
    """The variance equation."""
    arch_lags: int = Field(default=1, ge=0)
    """Lags of the squared shock."""
    garch_lags: int = Field(default=1, ge=0)
    """Lags of the variance."""
    distribution: Literal["normal", "t", "skewt", "ged"] = "normal"
    """The distribution of the standardised shocks."""
    constant: bool = True
    """Whether the mean equation has an intercept."""
    ar: int = Field(default=0, ge=0)
    """Autoregressive lags of the mean."""
    d: int = Field(default=0, ge=0)
    """Times the series is differenced."""
    ma: int = Field(default=0, ge=0)
    """Moving-average lags of the mean."""
    x: str | None = None
    """The regressor's symbol, for an ADL mean."""
    x_lags: tuple[int, ...] = ()
    """The regressor's lags."""
    quantiles: Literal["empirical", "distribution"] = "empirical"
    """VaR and ES from the fit's own standardised residuals, or from its distribution."""
