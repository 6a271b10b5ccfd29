"""The floor and the ceiling of a forecast, and when a doubtful move makes it suspect."""

from datetime import date

import numpy as np
import polars as pl
import pytest

from schemas.tables.heads import Heads
from tests.harness import DATA, simulated_prices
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


def prices_of(returns):
    prices = simulated_prices(["AAA"], days=len(returns))
    return prices.with_columns(close=100 * np.exp(np.cumsum(returns) / 100))


def assert_ewma_stands_in(row, returns):
    ewma = np.sqrt(0.06 * 0.94 ** np.arange(len(returns)) @ returns[::-1] ** 2)
    assert (row["status"], row["reason"], row["method"]) == ("fallback", "implausible", "ewma")
    assert row["volatility"] == pytest.approx(ewma)
    assert row["volatility_21d"] == pytest.approx(ewma * np.sqrt(21))


@pytest.mark.parametrize("mean", [{}, {"ar": 1}])
def test_egarchs_response_to_a_shock_larger_than_any_before_is_not_trusted(forecasts, mean):
    returns, variance = np.random.default_rng(0).standard_normal(1000), 1.0
    for t, shock in enumerate(returns):
        returns[t] *= np.sqrt(variance)
        variance = np.exp(0.7 * (abs(shock) - 0.8) + 0.3 * np.log(variance))
    returns[-1] = -15
    prices = prices_of(returns)
    context = decided(prices, -1, "accept")
    before, after = forecasts(prices, np.s_[-2:], context, variance="egarch", **mean).to_dicts()
    assert before["status"] == "ok"
    assert_ewma_stands_in(after, returns)
    head = forecasts(prices, np.s_[-1:], context, Heads, variance="egarch", **mean)
    assert head["change_from_market"].item() == after["volatility"] - before["volatility"]


def test_a_t_with_next_to_no_variance_is_not_trusted(forecasts):
    returns = np.clip(0.3 * np.random.default_rng(0).standard_cauchy(1000), -4, 4)
    returns[-30:] = np.clip(returns[-30:], -0.5, 0.5)
    made = forecasts(prices_of(returns), np.s_[-1:], variance="constant", distribution="t")
    assert_ewma_stands_in(made.row(0, named=True), returns)


@pytest.mark.parametrize("settings", [{"variance": "constant"}, {"garch_lags": 0}])
def test_a_calm_spell_leaves_a_model_with_no_memory_ok(forecasts, settings):
    returns = np.random.default_rng(0).standard_normal(900) * np.repeat([3, 1.5, 0.2], 300)
    row = forecasts(prices_of(returns), np.s_[-1:], **settings).row(0, named=True)
    assert row["status"] == "ok"
    assert row["volatility"] > 5 * row["ewma_volatility"]


@pytest.mark.parametrize("variance", ["garch", "gjr", "egarch", "aparch", "ensemble"])
def test_a_crash_stays_ok(forecasts, variance):
    closes = pl.read_csv(DATA / "eustocks.csv")["DAX"].to_numpy()
    prices = prices_of(np.append(100 * np.diff(np.log(closes)), [-5, -8, 5, -10, 9, -13, 6]))
    made = forecasts(prices, np.s_[-7:], variance=variance)
    assert set(made["status"]) == {"ok"}
    assert made["volatility"][-1] > 3 * made["volatility"][0] / 2
