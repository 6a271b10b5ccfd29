"""The ensemble on simulated bars, whose true volatility is known."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pydantic import ValidationError

from schemas.settings.model import Model
from volatility.ensemble.inputs import Inputs
from volatility.ensemble.regression import _own_slopes
from volatility.ensemble.terms import Terms
from volatility.ensemble.weights import HISTORY_TERMS, VARIANTS

ENSEMBLE = {"variance": "ensemble"}
LAST = np.s_[-1:]
BARS = ("high", "low", "volume")


def edited(prices, row, **factors):
    at = pl.int_range(pl.len()) == row % len(prices)
    return prices.with_columns(
        pl.when(at).then(pl.col(name) * factor).otherwise(name) for name, factor in factors.items()
    )


def test_it_is_nearer_the_truth_than_gjr_and_nearer_still_with_bars(bars, forecasts):
    def loss(prices, **settings):
        made = forecasts(prices, np.s_[500:-1], refit="monthly", **settings)
        ratio = (prices["true"][501:] / made["volatility"]) ** 2
        return (ratio - ratio.log() - 1).mean()

    prices = bars(days=2000, reports=True)
    gjr = loss(prices, variance="gjr", distribution="t")
    assert loss(prices, **ENSEMBLE) < loss(prices.drop(BARS), **ENSEMBLE) < gjr


def test_it_expects_earnings_on_their_day_and_in_each_horizon_that_holds_it(bars, forecasts):
    prices = bars(reports=True)
    day = 40 + 65 * 18
    made = forecasts(prices, np.s_[day - 8 : day], **ENSEMBLE)
    assert made["volatility"][-1] > 1.8 * made["volatility"][:-2].max()
    first_week, second_week = (
        made[0]
        .select(
            pl.col("volatility_5d") ** 2,
            pl.col("volatility_10d") ** 2 - pl.col("volatility_5d") ** 2,
        )
        .row(0)
    )
    assert second_week > 1.3 * first_week


def test_it_learns_that_weekends_are_calm(bars, forecasts):
    prices = bars(days=1400).drop(BARS)
    dates = pl.Series(np.datetime64("2015-01-05") + np.arange(len(prices)))
    moves = prices["close"].log().diff().fill_null(0) * np.where(dates.dt.weekday() > 5, 0.4, 1)
    prices = prices.with_columns(date=dates, close=moves.cum_sum().exp())
    made = forecasts(prices, np.s_[-70:], **ENSEMBLE)
    weekend = pl.col("target_date").dt.weekday() > 5
    assert (
        made.filter(weekend)["volatility"].mean()
        < 0.85 * made.filter(~weekend)["volatility"].mean()
    )


def test_its_value_at_risk_is_breached_as_often_as_stated(bars, forecasts):
    made = forecasts(bars(days=6000), np.s_[800:], refit="monthly", window=800, **ENSEMBLE)
    losses = -made["daily_return"].shift(-1)
    assert (losses > made["value_at_risk_95"]).mean() == pytest.approx(0.05, abs=0.007)
    assert (losses > made["value_at_risk_99"]).mean() == pytest.approx(0.01, abs=0.003)


@pytest.mark.parametrize("settings", [{}, {"market": "IDX", "refit": "monthly", "window": 300}])
def test_a_night_gives_the_row_that_a_backfill_does(settings, bars, forecasts):
    """With a glitch in each symbol, which the next price revises, and a week without prices."""
    own = edited(bars(days=700, reports=True), 680, close=100).filter(
        ~pl.int_range(pl.len()).is_between(686, 689)
    )
    index = edited(bars(days=700, seed=1, symbol="IDX"), 675, close=0.01)
    rows = np.s_[670 : len(own)]
    backfill = forecasts(pl.concat([own, index]), rows, **ENSEMBLE, **settings)
    assert set(backfill["method"]) == {"ensemble"}
    for row, day in enumerate(backfill["as_of"]):
        known = pl.concat([own, index]).filter(pl.col("date") <= day)
        night = forecasts(known, [rows.start + row], **ENSEMBLE, **settings)
        assert_frame_equal(night, backfill[row], rel_tol=1e-9, abs_tol=0)


def test_other_symbols_in_the_batch_change_nothing(bars, forecasts):
    own, other = bars(days=400, symbol="BBB"), bars(days=300, seed=1)
    together = forecasts(pl.concat([other, own]), [299, 699], **ENSEMBLE)
    assert_frame_equal(together[1], forecasts(own, LAST, **ENSEMBLE), rel_tol=1e-9)


@pytest.mark.parametrize(
    "fault",
    [
        {"high": 1.3},
        {"high": 100},
        {"high": 0.5},
        {"low": 0.1},
        {"low": 0},
        {"low": -1},
        {"low": 2},
    ],
)
def test_a_bad_high_or_low_counts_as_a_missing_one(fault, bars, forecasts):
    prices, rows = bars(days=400), np.s_[-20:]
    bad, missing = (
        forecasts(edited(edited(prices, -20, **how), 3, **how), rows, **ENSEMBLE)
        for how in (fault, {"high": None})
    )
    assert_frame_equal(bad, missing)
    clean = forecasts(prices, rows, **ENSEMBLE)
    assert bad["volatility"].to_numpy() == pytest.approx(clean["volatility"].to_numpy(), rel=0.06)


@pytest.mark.parametrize(("volume", "most"), [(1, 1.2), (100, 1.3)])
def test_no_plausible_high_does_much_harm_even_with_a_bad_volume(volume, most, bars, forecasts):
    prices = bars(days=400)
    clean = forecasts(prices, LAST, **ENSEMBLE)["volatility"].item()
    for high in 1.01, 1.02, 1.03, 1.05, 1.07, 1.1, 1.15:
        bad = forecasts(edited(prices, -1, high=high, volume=volume), LAST, **ENSEMBLE)
        assert bad["volatility"].item() < most * clean


@pytest.mark.parametrize("factor", [0, 1e-6, 1e6])
def test_a_bad_volume_does_little_harm_and_none_that_lasts(factor, bars, forecasts):
    prices, rows = bars(days=400), np.s_[-5:]
    bad, clean = (
        forecasts(each, rows, **ENSEMBLE)["volatility"].to_numpy()
        for each in (edited(prices, -5, volume=factor), prices)
    )
    assert bad[0] == pytest.approx(clean[0], rel=0.15)
    assert bad[1:] == pytest.approx(clean[1:], rel=0.015)


def test_a_split_is_neither_a_range_nor_a_surge_of_volume(bars, forecasts):
    adjusted = bars(days=400).with_columns(adj_close="close")
    shares = pl.when(pl.int_range(pl.len()) < 397).then(4.0).otherwise(1.0)
    quoted = adjusted.with_columns(
        pl.col("close", "high", "low") * shares, pl.col("volume") / shares
    )
    made = (forecasts(prices, np.s_[-4:], **ENSEMBLE) for prices in (quoted, adjusted))
    assert_frame_equal(*made, rel_tol=1e-9)


def test_highs_and_lows_that_copy_the_close_count_for_nothing(bars, forecasts):
    closes = bars(days=400).drop(BARS)
    filled = closes.with_columns(high="close", low="close", volume=0.0)
    assert_frame_equal(*(forecasts(prices, LAST, **ENSEMBLE) for prices in (filled, closes)))


def test_a_storm_in_the_index_raises_the_forecast(bars, forecasts):
    own, index = bars(days=400), bars(days=400, seed=1, symbol="IDX")
    calm, storm = (
        forecasts(pl.concat([own, each]), [399], market="IDX", **ENSEMBLE)
        for each in (index, edited(index, -1, close=0.9))
    )
    assert calm["status"].item() == storm["status"].item() == "ok"
    assert storm["volatility"].item() > 1.2 * calm["volatility"].item()


@pytest.mark.parametrize("index_days", [0, 10, 390])
def test_without_a_recent_index_it_forecasts_alone_and_says_so(index_days, bars, forecasts):
    own, index = bars(days=400), bars(days=400, seed=1, symbol="IDX")[:index_days]
    made = forecasts(pl.concat([own, index]), [399], market="IDX", **ENSEMBLE)
    assert made["status", "reason", "method"].row(0) == ("fallback", "missing_market", "ensemble")
    alone = forecasts(own, LAST, **ENSEMBLE)["volatility"].item()
    assert made["volatility"].item() == pytest.approx(alone, rel=0.05)


def test_short_and_flat_histories_fall_back(bars, forecasts):
    short = forecasts(bars(days=30), np.s_[:], **ENSEMBLE)
    assert short["status"][[0, 1, 29]].to_list() == ["unavailable", "unavailable", "fallback"]
    flat = forecasts(bars(days=300).with_columns(close=5.0), np.s_[:], **ENSEMBLE)
    assert set(flat["status"]) == {"unavailable"}


def inputs_of(returns, overshoot, turnover):
    days = np.arange(len(returns), dtype=np.int32)
    return Inputs(np.array([0, len(returns)]), days, returns, overshoot, turnover, None)


def test_the_terms_are_the_manuals():
    rng = np.random.default_rng(0)
    returns = pd.Series(rng.choice([-1, 1], 300) * rng.uniform(0.5, 2, 300))
    overshoot, turnover = pd.Series(rng.uniform(0, 1, 300)), pd.Series(rng.uniform(9, 9.4, 300))
    terms = Terms(inputs_of(*(x.to_numpy(copy=True) for x in (returns, overshoot, turnover))))

    def mean(series, half_life):
        return series.ewm(halflife=half_life).mean().iloc[-1]

    def log_ratio(series, half_life):
        return np.log((mean(series, half_life) / mean(series, 500) + 0.3) / 1.3)

    absolute, true_range = returns.abs(), returns.abs() + overshoot
    trend = mean(returns, 16) / (mean(absolute, 16) + 0.3 * mean(absolute, 500))
    assert dict(zip(HISTORY_TERMS, terms.values[:, -1], strict=True)) == pytest.approx(
        {
            "constant": 1,
            "range_1": log_ratio(true_range, 1),
            "range_8": log_ratio(true_range, 8),
            "absolute_64": log_ratio(absolute, 64),
            "trend_16": trend,
            "absolute_trend_16": abs(trend),
            "range_ratio": np.log(mean(true_range, 500) / mean(absolute, 500)),
            "turnover": turnover.iloc[-1] - mean(turnover[:-1], 16),
            "market_absolute_2": 0,
            "market_trend_4": 0,
        }
    )
    assert terms.level[-1] == pytest.approx(np.pi / 2 * mean(absolute, 500) ** 2)
    assert VARIANTS[terms.variant[-1]] == "close+range+volume"


def test_the_own_correction_is_a_weighted_ridge_regression():
    rng = np.random.default_rng(0)
    x = np.vstack([np.ones(3000), rng.normal(0.3, [[0.6], [0.2], [0.2]], (3, 3000))])
    errors = np.array([0.2, -0.3, 1.0, -0.5]) @ x + rng.standard_normal(3000)
    slopes = _own_slopes(*x[1:], errors, np.array([0, 3000]))
    past = x[:, :-1] * 0.5 ** (np.arange(2999)[::-1] / 2000)
    penalised = past @ x[:, :-1].T + np.diag([1000, 200, 15, 30])
    assert slopes[:, -1] == pytest.approx(np.linalg.solve(penalised, past @ errors[:-1]), abs=0.005)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"variance": "ensemble", "ar": 1, "garch_lags": 2}, "no use for garch_lags, ar"),
        ({"variance": "ensemble", "returns": "difference"}, "needs percent returns"),
        ({"variance": "ensemble", "market": " "}, "market is empty"),
        ({"market": "SPY"}, 'Only variance = "ensemble" reads a market'),
    ],
)
def test_settings_that_make_no_sense_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        Model(**settings)
