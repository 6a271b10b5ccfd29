"""One model's tab on a symbol's page."""

import polars as pl

from reports.site.statistical_tests import backtest_rows, diagnostic_rows
from reports.text.equations import describe
from reports.text.fit_summary import RETURNS
from reports.universe import unit_of
from schemas.report import ModelResults


class ModelTab:
    """A model's results for a symbol, and what the charts and sentences derive from them."""

    def __init__(self, results: ModelResults) -> None:
        self.results, self.summary = results, results.summary
        self.model, self.latest = self.summary.model, self.summary.latest
        self.title = describe(self.model)
        self.series = RETURNS[self.model.returns]
        self.unit = unit_of(self.model)
        self.scale = "% a day" if self.unit else "price units"  # for an axis
        self.moves = "returns" if self.unit else "price changes"
        self.is_ensemble = self.model.variance == "ensemble"
        self.by_ewma: bool = self.latest["by_ewma"]
        unused = self.by_ewma or self.latest["volatility"] is None
        self.used_fit = None if unused else self.summary.fit
        self.long_run = self.used_fit["long_run_volatility"] if self.used_fit else None
        self.path = self._path()
        self.diagnostics = diagnostic_rows(self.summary.diagnostics, self.model)
        self.backtests = backtest_rows(results.backtests)
        whole = {(row["test"], row["measure"]): row for rows in self.backtests[:1] for row in rows}
        self.coverage = whole.get(("kupiec", "value_at_risk_99"))
        losses = whole.get(("diebold_mariano", "volatility"))
        self.qlike_less_ewma = losses["qlike"] - losses["ewma_qlike"] if losses else None

    def _path(self) -> pl.DataFrame:
        """The in-sample path with its `mean`."""
        path, shock = self.results.path, pl.col("std_residual") * pl.col("volatility")
        # Paths that were published with no `method` hold a level, not its changes.
        if self.model.returns == "none" and not (self.latest["method"] or self.by_ewma):
            path = path.with_columns(pl.col("daily_return").diff())
        return path.drop_nulls("daily_return").with_columns(mean=pl.col("daily_return") - shock)
