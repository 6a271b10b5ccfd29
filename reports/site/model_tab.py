"""One model's tab on a symbol's page."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reports.site.statistical_tests import Row, TrackRecord
from reports.universe import unit_of
from schemas.settings.model import Model
from volatility.arrays import Flags, Floats

Columns = dict[str, NDArray[Any]]

_RECOVERED = 1.5  # times the volatility before a doubtful return


@dataclass(frozen=True)
class ModelTab:
    """A model's results for a symbol. Dated columns are oldest first."""

    model: Model  # the settings that the rows were made with
    latest: Row
    fit: Row | None
    coefficients: list[Row]
    diagnostics: list[Row]
    record: TrackRecord
    score: Row | None  # on the sessions that it shares with the models of the same returns
    path: Columns  # date, daily_return, mean, volatility, std_residual
    forecasts: Columns  # as_of, volatility, and the VaRs with their `outcome`
    estimates: dict[str, Columns]  # by term
    doubtful_dates: Sequence[date]  # of returns that move the forecast, but are not in the fit

    @property
    def unit(self) -> str:
        """What follows its figures."""
        return unit_of(self.model)

    @property
    def scale(self) -> str:
        """The unit, for an axis."""
        return "% a day" if self.unit else "price units"

    @property
    def moves(self) -> str:
        """What the model's returns are called."""
        return "returns" if self.unit else "price changes"

    @property
    def is_ensemble(self) -> bool:
        """Whether the fit is only a part of the model."""
        return self.model.variance == "ensemble"

    @property
    def sums_shocks(self) -> bool:
        """Whether a horizon's volatility is that of its shocks. Lags in the mean rescale it."""
        model = self.model
        return not (model.held_back or model.ma or model.x or model.returns == "none")

    @property
    def is_held(self) -> bool:
        """Whether the forecast is an old one."""
        return bool(self.latest["status"] == "stale")

    @property
    def used_fit(self) -> Row | None:
        """The fit, if it made the forecast."""
        return None if self.latest["by_ewma"] or self.latest["volatility"] is None else self.fit

    @property
    def long_run(self) -> float | None:
        """The volatility that the forecast reverts to."""
        return self.used_fit["long_run_volatility"] if self.used_fit else None

    @cached_property
    def by_term(self) -> dict[str, float]:
        """The newest fit's estimates."""
        return {row["term"]: row["estimate"] for row in self.coefficients}

    @cached_property
    def doubtful(self) -> Flags:
        """Which of the path's returns await a decision."""
        return np.isin(self.path["date"], np.array(self.doubtful_dates, "datetime64[D]"))

    @cached_property
    def returns(self) -> Floats:
        """Those that the fit and its tests saw."""
        return self.path["daily_return"][~self.doubtful]

    @cached_property
    def residuals(self) -> Floats:
        """The same, standardised, but for the sessions whose volatility a doubtful one inflates."""
        volatility, kept = self.path["volatility"], ~self.doubtful
        for row in np.flatnonzero(self.doubtful):
            inflated = volatility[row + 1 :] > _RECOVERED * volatility[row]
            kept[row + 1 :] &= ~np.logical_and.accumulate(inflated)
        return self.path["std_residual"][kept]
