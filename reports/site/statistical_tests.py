"""Diagnostics and backtests as table rows, titled and judged as in `summary` and `backtest`."""

from typing import Any

import polars as pl

from reports.text import backtests, fit_summary
from reports.text.backtests import SIGNIFICANCE
from schemas.settings.model import Model

NORMALITY = ("jarque_bera", "shapiro_wilk")

_SERIES = {"squared_residuals": "squares"}


def diagnostic_rows(tests: pl.DataFrame, model: Model) -> list[dict[str, Any]]:
    """`fails` is None where a test has no verdict, as for normality that is not assumed."""
    rows = []
    for row in sorted(tests.to_dicts(), key=lambda row: list(fit_summary.TESTS).index(row["test"])):
        irrelevant = row["test"] in NORMALITY and model.distribution != "normal"
        fails = None if irrelevant or row["p_value"] is None else row["p_value"] < SIGNIFICANCE
        series = _SERIES.get(row["series"], row["series"])
        detail = f"{series}, {row['lag']} lags" if row["lag"] else series
        title = fit_summary.TESTS[row["test"]][0]
        rows.append(row | {"title": title, "detail": detail, "fails": fails})
    return rows


def backtest_rows(tests: pl.DataFrame) -> list[list[dict[str, Any]]]:
    """A list for each sample, without a recent one that repeats the whole."""
    columns = {
        "test": backtests.TEST,
        "subject": pl.col("measure").replace(backtests.MEASURES),
        "title": backtests.TEST.replace(backtests.TESTS),
        "fails": backtests.FAILS,
        "verdict": backtests.VERDICT,
    }
    samples = backtests.split_samples(tests, "model")
    return [rows.with_columns(**columns).to_dicts() for *_, rows in samples]
