"""The floor under a forecast, and when a doubtful move makes it suspect."""

from datetime import date

import numpy as np
import polars as pl
import pytest

from tests.harness import simulated_prices
from volatility.screening import Context


def with_jump(prices, row, factor):
    after = pl.int_range(pl.len()) >= row
    return prices.with_columns(close=pl.col("close") * pl.when(after).then(factor).otherwise(1.0))


def decided(prices, row, decision):
    return Context(decisions=prices[row].select("symbol", "date", decision=pl.lit(decision)))


def test_a_forecast_that_sinks_to_a_third_of_ewmas_stays_there(forecasts):
    prices = simulated_prices(["AAA"], days=1500)
    row = prices["date"].search_sorted(date(2026, 7, 2))  # just after the month's fit
    prices = with_jump(prices, row, 1.6)
    made = forecasts(prices, np.s_[row : row + 21], decided(prices, row, "accept"), refit="monthly")
    raised = made.filter(reason="unresponsive")
    assert 0 < len(raised) < len(made)
    assert set(raised["status"]) == {"fallback"}
    assert set(raised["method"]) == {"garch"}
    assert raised["volatility"].to_numpy() == pytest.approx(raised["ewma_volatility"] / 3)
    assert (raised["volatility_5d"] > 2 * raised["volatility"]).all()
    assert made["volatility"].pct_change().max() < 0.1


def test_a_move_whose_acceptance_would_change_the_coefficients_keeps_the_row_suspect(forecasts):
    prices = with_jump(simulated_prices(["AAA"], days=900), 300, 0.5)
    rows = np.s_[-30:]
    undecided = forecasts(prices, rows)
    accepted, excluded = (
        forecasts(prices, rows, decided(prices, 300, decision))["volatility"]
        for decision in ("accept", "exclude")
    )
    # The filter has long forgotten the move.
    assert undecided["volatility"].to_numpy() == pytest.approx(excluded.to_numpy())
    matters = (undecided["volatility"] / accepted - 1).abs() > 0.05
    assert matters.any()
    assert undecided["reason"].eq_missing("unsettled_move").to_list() == matters.to_list()


def test_a_model_with_no_memory_does_not_forecast_next_to_nothing(forecasts):
    # Each return's size foretells the next, so omega is tiny. Then the price all but stands still.
    sizes = 0.6 * np.exp(1.5 * np.cos(np.arange(-599, 1) / 30))
    returns = sizes * np.random.default_rng(0).choice([-1, 1], 600)
    returns[-1] = 0.001
    prices = simulated_prices(["AAA"], days=600)
    prices = prices.with_columns(close=100 * np.exp(np.cumsum(returns) / 100))
    row = forecasts(prices, np.s_[-1:], garch_lags=0).row(0, named=True)
    assert (row["status"], row["reason"], row["method"]) == ("fallback", "unresponsive", "garch")
    assert row["volatility"] == pytest.approx(min(returns.std(), row["ewma_volatility"]) / 10, 0.01)
