"""The floor and the ceiling of a forecast, and when a doubtful move makes it suspect."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy import stats

from schemas.tables.heads import ConditionalVolatility, Heads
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


def assert_at_the_ceiling(row, returns, method):
    ewma = np.sqrt(0.06 * 0.94 ** np.arange(len(returns)) @ returns[::-1] ** 2)
    assert (row["status"], row["reason"], row["method"]) == ("fallback", "implausible", method)
    assert row["volatility"] == pytest.approx(max(3 * ewma, 1.5 * returns.std()), 0.002)


@pytest.mark.parametrize("mean", [{}, {"ar": 1}])
def test_egarchs_response_to_a_shock_larger_than_any_before_is_cut(forecasts, mean):
    returns, variance = np.random.default_rng(0).standard_normal(1000), 1.0
    for t, shock in enumerate(returns):
        returns[t] *= np.sqrt(variance)
        variance = np.exp(0.7 * (abs(shock) - 0.8) + 0.3 * np.log(variance))
    returns[-1] = -15
    prices = prices_of(returns)
    context = decided(prices, -1, "accept")
    before, after = forecasts(prices, np.s_[-2:], context, variance="egarch", **mean).to_dicts()
    assert before["status"] == "ok"
    assert_at_the_ceiling(after, returns, "egarch")
    for sessions in 5, 21, 252:
        assert 1 < after[f"volatility_{sessions}d"] / after["volatility"] < 1.1 * sessions**0.5
    assert after["value_at_risk_95"] / after["volatility"] == pytest.approx(1.645, 0.15)
    head = forecasts(prices, np.s_[-1:], context, Heads, variance="egarch", **mean)
    assert head["change_from_market"].item() == after["volatility"] - before["volatility"]
    assert head["change_from_refit"].item() == 0


@pytest.mark.parametrize("quantiles", ["empirical", "distribution"])
def test_a_t_with_next_to_no_variance_is_cut_but_keeps_its_value_at_risk(forecasts, quantiles):
    returns = np.clip(0.3 * np.random.default_rng(0).standard_cauchy(1000), -4, 4)
    returns[-30:] = np.clip(returns[-30:], -0.5, 0.5)
    prices, settings = prices_of(returns), {"variance": "constant", "distribution": "t"}
    row = forecasts(prices, np.s_[-1:], quantiles=quantiles, **settings).row(0, named=True)
    assert_at_the_ceiling(row, returns, "constant")
    assert row["volatility_21d"] == pytest.approx(row["volatility"] * np.sqrt(21))
    expected = -np.quantile(returns[-750:], 0.9 * 0.05, method="weibull")
    if quantiles == "distribution":
        expected = -stats.t.ppf(0.05, *stats.t.fit(returns[1:], fdf=2.05))
    assert row["value_at_risk_95"] == pytest.approx(expected, 1e-3)
    # Portfolios multiply these residuals by the forecast.
    path = forecasts(prices, np.s_[-1:], None, ConditionalVolatility, **settings)
    assert path["std_residual"].std() * row["volatility"] == pytest.approx(returns[1:].std(ddof=1))


@pytest.mark.parametrize("settings", [{"variance": "constant"}, {"garch_lags": 0}])
def test_a_calm_spell_leaves_a_model_with_no_memory_ok(forecasts, settings):
    returns = np.random.default_rng(0).standard_normal(900) * np.repeat([3, 1.5, 0.2], 300)
    row = forecasts(prices_of(returns), np.s_[-1:], **settings).row(0, named=True)
    assert row["status"] == "ok"
    assert row["volatility"] > 5 * row["ewma_volatility"]


def test_a_price_far_from_its_mean_leaves_a_model_of_that_distance_ok(forecasts):
    closes = pl.read_csv(DATA / "eustocks.csv")["DAX"].to_numpy()
    prices = prices_of(100 * np.diff(np.log(closes)))
    head = forecasts(prices, np.s_[-1:], None, Heads, returns="none").row(0, named=True)
    assert head["status"] == "ok"
    assert head["volatility"] == pytest.approx(prices["close"][-1] - head["mean"], 0.1)
    assert abs(head["change_from_refit"]) < 0.01 * head["volatility"]


@pytest.mark.parametrize("variance", ["garch", "gjr", "egarch", "aparch", "ensemble"])
def test_a_crash_stays_ok(forecasts, variance):
    closes = pl.read_csv(DATA / "eustocks.csv")["DAX"].to_numpy()
    prices = prices_of(np.append(100 * np.diff(np.log(closes)), [-5, -8, 5, -10, 9, -13, 6]))
    made = forecasts(prices, np.s_[-7:], variance=variance)
    assert set(made["status"]) == {"ok"}
    assert made["volatility"][-1] > 3 * made["volatility"][0] / 2
