"""Prices that are not daily, not the same firm's, or not of days with trading."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

DAY = pl.col("date")
BAR = ("close", "high", "low", "volume")


def period_ends(case, make, period, until=date.max):
    last = DAY.max().over(DAY.dt.truncate(period)) == DAY
    return make(case.prices.filter(last | (until <= DAY)))


@pytest.mark.parametrize(("period", "word"), [("1w", "weekly"), ("1mo", "monthly")])
def test_prices_that_are_not_daily_are_suspect(aapl, make, period, word):
    case = period_ends(aapl, make, period)
    assert case.status() == ("suspect", "not_daily")
    (evidence,) = case.alerts().filter(settled=False, kind="not_daily")["evidence"]
    assert word in evidence


@pytest.mark.parametrize("period", ["1w", "1mo"])
def test_only_the_daily_stretch_is_fitted(aapl, make, period):
    case = period_ends(aapl, make, period, until=aapl.day(-400))
    assert len(case.sample()) < 403
    assert_allclose(case.sample()[-395:], aapl.returns[-395:])
    assert case.status() == ("ok", None)
    assert case.alerts()["settled"].all()
    assert case.screen.sessions_per_year(np.array([len(case) - 395])) == 252


def test_weekly_prices_filled_to_every_weekday_are_never_ok(aapl, make):
    weekly = period_ends(aapl, make, "1w").prices
    case = make(
        aapl.prices.select("symbol", "date").join_asof(weekly.drop("symbol"), on="date")[5:]
    )
    assert {case.status(row)[0] for row in range(-5, 0)} <= {"suspect", "fallback"}


def test_a_ticker_reused_after_years_starts_afresh(aapl):
    case = aapl.without(300, 900)
    assert_allclose(case.path(), aapl.returns[900:])
    assert_allclose(case.path(returns="none"), aapl["close"][900:])
    assert_allclose(case.path(299), aapl.returns[:299])
    assert "another firm" in case.alerts()["evidence"][0]
    assert_allclose(case.decide("accept", 300).path(), case.returns)
    assert_allclose(aapl.freeze(300, 900).path(), aapl.returns[900:])


@pytest.mark.parametrize(
    ("old", "new", "sessions", "after"),
    [
        ("1111001", "1111100", 252, 15),
        ("1111110", "1111100", 252, 55),
        ("1111100", "1111111", 365, 40),
    ],
)
def test_an_exchange_that_changes_its_week(aapl, make, old, new, sessions, after):
    before = np.busday_offset("2018-01-01", np.arange(-900, 0), "forward", old)
    since = np.busday_offset("2018-01-01", np.arange(200), "forward", new)
    screen = make(aapl.prices.head(1100).with_columns(date=np.r_[before, since])).screen
    rows = np.arange(900 + after, 1099)
    assert set(screen.sessions_per_year(rows)) == {sessions}
    assert screen.target_dates(rows).tolist() == screen.histories.days[rows + 1].tolist()


def test_a_copied_bar_is_frozen_from_its_first_day(traded):
    copied = pl.when(~pl.int_range(pl.len()).is_between(900, 902)).then(pl.col(BAR))
    case = traded.set(copied.forward_fill())
    assert case.status(900) == case.status(902) == ("stale", "frozen_price")
    assert case.volatility(902) == pytest.approx(traded.volatility(899))
    assert_allclose(case.path(), traded.without(900, 903).returns)


def every_weekday(case, make):
    prices = case.prices.upsample("date", every="1d").filter(DAY.dt.weekday() < 6)
    return make(prices.with_columns(pl.col("symbol", "close").forward_fill()))


def test_holidays_filled_without_volume_give_no_returns(traded, make):
    case = every_weekday(traded, make).set(pl.col("volume").fill_null(0))
    assert_allclose(case.path(), traded.returns)


def test_days_without_volume_still_make_a_symbol_illiquid(aapl, make):
    case = make.of(np.repeat(aapl["close"][:400], 3)).set(volume=np.tile([100.0, 0, 0], 400))
    assert case.status() == ("fallback", "illiquid")


def test_holidays_filled_with_flat_bars_give_no_returns(traded, make):
    case = every_weekday(make(traded.prices.drop("volume")), make)
    case = case.set(pl.col("high", "low").fill_null(pl.col("close")))
    assert len(case) > len(traded)
    assert_allclose(case.path(), traded.returns)
