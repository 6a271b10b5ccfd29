"""Diagnostics and backtests as table rows, titled and judged as in `summary` and `backtest`."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from reports.text import backtests, fit_summary
from reports.text.backtests import SIGNIFICANCE, WANTED_FORECASTS
from schemas.settings.model import Model

Row = dict[str, Any]

NORMALITY = ("jarque_bera", "shapiro_wilk")
BASEL_ZONE = "Basel zone"

_IS_LIGHT = backtests.TEST == "traffic_light"
_TOO_FEW = _IS_LIGHT & (pl.col("n_obs") < WANTED_FORECASTS)
# Basel's test is the traffic light of exactly 250 forecasts of the 99% VaR.
IS_BASEL = (
    _IS_LIGHT & (pl.col("measure") == "value_at_risk_99") & (pl.col("n_obs") == WANTED_FORECASTS)
)
_SERIES = {"squared_residuals": "squares"}
_PLACES = {test: place for place, test in enumerate(fit_summary.TESTS)}


def diagnostic_rows(tests: Sequence[Row], model: Model) -> list[Row]:
    """`fails` is None where a test has no verdict, as for normality that is not assumed."""
    rows = []
    for row in sorted(tests, key=lambda row: _PLACES[row["test"]]):
        irrelevant = row["test"] in NORMALITY and model.distribution != "normal"
        fails = None if irrelevant or row["p_value"] is None else row["p_value"] < SIGNIFICANCE
        series = _SERIES.get(row["series"], row["series"])
        detail = f"{series}, {row['lag']} lags" if row["lag"] else series
        title = fit_summary.TESTS[row["test"]][0]
        rows.append(row | {"title": title, "detail": detail, "fails": fails})
    return rows


def judged(tests: pl.DataFrame) -> pl.DataFrame:
    """Backtests in reading order, each with its `subject`, `title`, `verdict` and `fails`."""
    return tests.sort(backtests.READING_ORDER).with_columns(
        test=backtests.TEST,
        subject=pl.col("measure").replace(backtests.MEASURES),
        title=pl.when(IS_BASEL)
        .then(pl.lit(BASEL_ZONE))
        .otherwise(backtests.TEST.replace(backtests.TESTS)),
        fails=backtests.FAILS & ~_TOO_FEW,
        verdict=pl.when(_TOO_FEW).then(pl.lit("too few")).otherwise(backtests.VERDICT),
    )


class TrackRecord:
    """The judged backtests of one series or portfolio."""

    def __init__(self, rows: Sequence[Row]) -> None:
        whole, recent = ([r for r in rows if r["sample"] == name] for name in ("all", "last_250"))
        shorter = 0 < sum(row["n_obs"] for row in recent) < sum(row["n_obs"] for row in whole)
        self.samples = [sample for sample in (whole, recent * shorter) if sample]
        self.basel = next((row for row in recent if row["title"] == BASEL_ZONE), None)
        by_name = {(row["test"], row["measure"]): row for row in whole}
        self.coverage = by_name.get(("kupiec", "value_at_risk_99"))
        self.scored: int = self.coverage["n_obs"] if self.coverage else 0
