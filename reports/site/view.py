"""One symbol under one model, with what its charts and sentences agree on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from reports.site.verdicts import backtest_rows, diagnostic_rows
from reports.text import fit_summary
from reports.text.equations import describe
from reports.universe import by_ewma, unit_of
from schemas.report import Track
from schemas.settings.model import Model


@dataclass(frozen=True)
class View:
    """A track, read with care for a fallback and for a model of the price level."""

    track: Track

    @property
    def model(self) -> Model:
        """The settings behind the rows."""
        return self.track.summary.model

    @property
    def latest(self) -> dict[str, Any]:
        """The row of `latest`."""
        return self.track.summary.latest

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
        return None if unused else self.track.summary.fit

    @property
    def long_run(self) -> float | None:
        """The volatility that the forecast reverts to, if it does."""
        return self.used_fit["long_run_volatility"] if self.used_fit else None

    @cached_property
    def estimates(self) -> dict[str, float]:
        """The newest fit's, by term, whether or not it was used."""
        return dict(self.track.summary.coefficients["term", "estimate"].iter_rows())

    @cached_property
    def path(self) -> pl.DataFrame:
        """The in-sample path with its `mean`. A level's is turned into changes."""
        shock = pl.col("std_residual") * pl.col("volatility")
        path = self.track.path
        if self.model.returns == "none" and not self.by_ewma:
            path = path.with_columns(pl.col("daily_return").diff())[1:]
        return path.with_columns(mean=pl.col("daily_return") - shock)

    @cached_property
    def diagnostics(self) -> list[dict[str, Any]]:
        """The newest fit's tests, titled and judged."""
        return diagnostic_rows(self.track.summary.diagnostics, self.model)

    @cached_property
    def backtests(self) -> list[list[dict[str, Any]]]:
        """The whole history's tests, then the recent ones if they differ."""
        return backtest_rows(self.track.backtests)

    @property
    def loss_gap(self) -> float | None:
        """The mean QLIKE loss less EWMA's, over the whole history."""
        rows = (row for sample in self.backtests for row in sample if row["qlike"] is not None)
        return next((row["qlike"] - row["ewma_qlike"] for row in rows), None)
