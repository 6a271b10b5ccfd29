"""Tests' rows, with the titles and the verdicts that `summary` and `backtest` give them."""

from typing import Any

import polars as pl

from reports.text import backtests, fit_summary
from reports.text.backtests import SIGNIFICANCE
from schemas.settings.model import Model

NORMALITY = ("jarque_bera", "shapiro_wilk")

_SERIES = {"residuals": "residuals", "squared_residuals": "squares"}


def diagnostic_rows(tests: pl.DataFrame, model: Model) -> list[dict[str, Any]]:
    """`fails` is None where a test has no verdict, as for normality that is not assumed."""
    rows = []
    for row in sorted(tests.to_dicts(), key=lambda row: list(fit_summary.TESTS).index(row["test"])):
        moot = row["p_value"] is None or (
            row["test"] in NORMALITY and model.distribution != "normal"
        )
        detail = _SERIES.get(row["series"], row["series"])
        rows.append(
            row
            | {
                "title": fit_summary.TESTS[row["test"]][0],
                "detail": f"{detail}, {row['lag']} lags" if row["lag"] else detail,
                "fails": None if moot else row["p_value"] < SIGNIFICANCE,
            }
        )
    return rows


def backtest_rows(tests: pl.DataFrame) -> list[list[dict[str, Any]]]:
    """A list for each sample, without a recent one that repeats the whole."""
    measures, titles = backtests.MEASURES, backtests.TESTS
    rows = tests.with_columns(
        test=backtests.TEST, fails=backtests.FAILS, verdict=backtests.VERDICT
    ).to_dicts()
    rows.sort(key=lambda r: (list(measures).index(r["measure"]), list(titles).index(r["test"])))
    for row in rows:
        row |= {
            "subject": measures[row["measure"]],
            "title": titles[row["test"]],
        }
    whole, recent = ([row for row in rows if row["sample"] == name] for name in ("all", "last_250"))
    repeats = sum(row["n_obs"] for row in recent) == sum(row["n_obs"] for row in whole)
    return [sample for sample in (whole, [] if repeats else recent) if sample]
