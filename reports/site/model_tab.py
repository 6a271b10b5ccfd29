"""One model's tab on a symbol's page."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from reports.site.statistical_tests import backtest_rows, diagnostic_rows
from reports.text import fit_summary
from reports.text.equations import describe
from reports.universe import by_ewma, unit_of
from schemas.report import ModelResults
from schemas.settings.model import Model


@dataclass(frozen=True)
class ModelTab:
    """A model's results for a symbol, and what the charts and sentences derive from them."""

    results: ModelResults

    @property
    def model(self) -> Model:
        """The settings behind the rows."""
        return self.results.summary.model

    @property
    def latest(self) -> dict[str, Any]:
        """The row of `latest`."""
        return self.results.summary.latest

    @property
    def title(self) -> str:
        """Such as "GJR(1,1), Student-t"."""
        return describe(self.model)

    @property
    def series(self) -> str:
        """What is modelled, such as "percent log returns"."""
        return fit_summary.RETURNS[self.model.returns]

    @property
    def unit(self) -> str:
        """What follows a figure."""
        return unit_of(self.model)

    @property
    def scale(self) -> str:
        """The unit, for an axis."""
        return "% a day" if self.unit else "price units"

    @property
    def moves(self) -> str:
        """What the day's moves are called."""
        return "returns" if self.unit else "price changes"

    @property
    def by_ewma(self) -> bool:
        """Whether EWMA stands in for the model."""
        return by_ewma(self.model, self.latest)

    @property
    def used_fit(self) -> dict[str, Any] | None:
        """The fit that made the forecast, if one did."""
        unused = self.by_ewma or self.latest["volatility"] is None
        return None if unused else self.results.summary.fit

    @property
    def long_run(self) -> float | None:
        """The volatility that the forecast reverts to, if it does."""
        return self.used_fit["long_run_volatility"] if self.used_fit else None

    @cached_property
    def path(self) -> pl.DataFrame:
        """The in-sample path with its `mean`."""
        shock = pl.col("std_residual") * pl.col("volatility")
        path = self.results.path
        # Paths that were published with no `method` hold a level, not its changes.
        if self.model.returns == "none" and not (self.latest["method"] or self.by_ewma):
            path = path.with_columns(pl.col("daily_return").diff())
        return path.drop_nulls("daily_return").with_columns(mean=pl.col("daily_return") - shock)

    @cached_property
    def diagnostics(self) -> list[dict[str, Any]]:
        """The newest fit's tests, titled and judged."""
        return diagnostic_rows(self.results.summary.diagnostics, self.model)

    @cached_property
    def backtests(self) -> list[list[dict[str, Any]]]:
        """The whole history's tests, then the recent ones if they differ."""
        return backtest_rows(self.results.backtests)

    @property
    def qlike_less_ewma(self) -> float | None:
        """The mean QLIKE loss less EWMA's, over the whole history."""
        rows = (row for sample in self.backtests for row in sample if row["qlike"] is not None)
        return next((row["qlike"] - row["ewma_qlike"] for row in rows), None)
