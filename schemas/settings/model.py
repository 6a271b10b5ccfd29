"""One [[models]] entry."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from schemas.settings.section import Section

ReturnKind = Literal["log", "simple", "difference", "none"]

_RETURNS_PER_TERM = 3
_UNUSED = {  # the settings that a variance has no use for
    "ewma": ("arch_lags", "garch_lags", "distribution", "engine", "ar", "d", "ma", "x"),
    "ensemble": ("arch_lags", "garch_lags", "ar", "d", "ma", "x"),
}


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
    """`auto` uses the numba engine; `arch` searches with arch's optimiser, which is far slower."""
    variance: Literal["garch", "gjr", "egarch", "aparch", "ewma", "constant", "ensemble"] = "garch"
    """The variance equation."""
    arch_lags: int = Field(default=1, ge=0, le=20)
    """Lags of the squared shock."""
    garch_lags: int = Field(default=1, ge=0, le=5)
    """Lags of the variance."""
    distribution: Literal["normal", "t", "skewt", "ged"] = "normal"
    """The distribution of the standardised shocks; `t` by default for the ensemble."""
    constant: bool = True
    """Whether the mean equation has an intercept."""
    ar: int = Field(default=0, ge=0, le=20)
    """Autoregressive lags of the mean."""
    d: int = Field(default=0, ge=0, le=2)
    """Times the series is differenced."""
    ma: int = Field(default=0, ge=0, le=10)
    """Moving-average lags of the mean."""
    x: str | None = None
    """The regressor's symbol, for an ADL mean."""
    x_lags: tuple[Annotated[int, Field(ge=0, le=20)], ...] = ()
    """The regressor's lags."""
    market: str | None = None
    """The symbol of an index whose moves the ensemble reads too."""
    quantiles: Literal["empirical", "distribution"] = "empirical"
    """VaR and ES from the fit's own standardised residuals, or from its distribution."""

    @property
    def terms(self) -> tuple[str, ...]:
        """The coefficients' names: the mean's, the variance's, then the distribution's."""
        dynamic = self.variance != "constant"
        asymmetric = self.variance in ("gjr", "egarch", "aparch", "ensemble")
        return (
            *["mu"] * self.constant,
            *_numbered("ar", self.ar),
            *(f"x{lag}" for lag in sorted(self.x_lags)),
            *_numbered("ma", self.ma),
            "omega",
            *_numbered("alpha", self.arch_lags * dynamic),
            *_numbered("gamma", self.arch_lags * asymmetric),
            *_numbered("beta", self.garch_lags * dynamic),
            *["delta"] * (self.variance == "aparch"),
            *["shape"] * (self.distribution != "normal"),
            *["skew"] * (self.distribution == "skewt"),
        )

    @property
    def other_symbols(self) -> tuple[str, ...]:
        """The symbols whose prices each of the model's forecasts depends on, besides its own."""
        return tuple(symbol for symbol in (self.x, self.market) if symbol is not None)

    @property
    def held_back(self) -> int:
        """The first values of a window, which differences and lags use up."""
        return self.d + max((self.ar, *self.x_lags))

    @property
    def fitted(self) -> Self:
        """The part that is estimated for each symbol: GJR for the ensemble, else the whole."""
        if self.variance != "ensemble":
            return self
        return self.model_copy(update={"variance": "gjr", "market": None})

    @model_validator(mode="before")
    @classmethod
    def _default_distribution(cls, given: object) -> object:
        if isinstance(given, dict) and given.get("variance") == "ensemble":
            return {"distribution": "t"} | given
        return given

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        problems = [*self._variance_problems(), *self._regressor_problems(), *self._size_problems()]
        if problems:
            raise ValueError(" ".join(problems))
        return self

    def _variance_problems(self) -> Iterator[str]:
        unused = _UNUSED.get(self.variance, ())
        if changed := [k for k in unused if getattr(self, k) != Model.model_fields[k].default]:
            yield (
                f'variance = "{self.variance}" is a fixed formula with no use for '
                f'{", ".join(changed)}. Remove that, or use variance = "garch".'
            )
        if self.market is not None and self.variance != "ensemble":
            yield 'Only variance = "ensemble" reads a market. For a regressor in the mean, use x.'
        elif self.market is not None and not self.market.strip():
            yield 'market is empty. Name the index\'s symbol, such as market = "SPY".'
        if self.variance == "ensemble":
            if self.returns not in ("log", "simple"):
                yield 'variance = "ensemble" needs percent returns: "log" or "simple".'
        elif self.variance == "ewma":
            if self.returns == "none":
                yield 'variance = "ewma" needs changes, not levels. Use returns = "difference".'
        elif self.variance == "constant":
            if max(self.arch_lags, self.garch_lags) > 1:
                yield (
                    'variance = "constant" has no lags. '
                    'Remove arch_lags and garch_lags, or use variance = "garch".'
                )
        elif self.arch_lags == 0:
            yield (
                "With arch_lags = 0 no shock ever reaches the variance. "
                'Set arch_lags to 1 or more, or use variance = "constant".'
            )

    def _regressor_problems(self) -> Iterator[str]:
        if self.x is None:
            if self.x_lags:
                yield 'x_lags needs a regressor. Name its symbol, such as x = "SPY".'
        elif not self.x.strip():
            yield 'x is empty. Name the regressor\'s symbol, such as x = "SPY".'
        elif not self.x_lags:
            yield "x needs x_lags, such as [1] for the day before or [0, 1] for today too."
        elif len(set(self.x_lags)) < len(self.x_lags):
            yield "x_lags repeats a lag. List each once."
        elif self.symbols is not None and set(self.symbols) == {self.x}:
            yield f"{self.x} cannot be its own regressor. Use ar for a symbol's own lags."

    def _size_problems(self) -> Iterator[str]:
        if self.symbols == ():
            yield "symbols is empty. List some, or remove it to model all."
        if 0 < self.window < self.min_observations:
            yield (
                f"window = {self.window} never holds min_observations = {self.min_observations} "
                "returns. Raise window or lower min_observations."
            )
        needed = self.held_back + _RETURNS_PER_TERM * len(self.terms)
        if self.min_observations < needed:
            yield (
                f"{len(self.terms)} coefficients cannot be estimated from {self.min_observations} "
                f"returns. Raise min_observations to {needed} or more, or use fewer lags."
            )


def _numbered(stem: str, count: int) -> list[str]:
    return [f"{stem}{lag}" for lag in range(1, count + 1)]
