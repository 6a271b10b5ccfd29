"""Splits that no source states, told from crashes by the day's trading and the days after."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

QUOTES = ("close", "high", "low")


def fall(case, factor, value=1.0):
    """Lower prices from row 900, on `value` times the usual value traded that day."""
    case = case.scale(factor, 900, columns=QUOTES).scale(1 / factor, 900, columns=["volume"])
    return case.scale(value, 900, 901, ["volume"])


def with_swings(case, size):
    """The five sessions after row 900 swing up and down."""
    case = case.scale(np.exp(size * np.array([1, 0, 1, 0, 1])), 901, 906, QUOTES)
    return case.scale(1 + size, 901, 906, ["high"])


@pytest.mark.parametrize(
    ("factor", "value"), [(0.5, 1), (0.5, 8), (0.1, 6), (2 / 3, 3), (0.75, 2), (0.8, 1), (10, 1)]
)
def test_a_narrow_range_shows_a_split_even_on_heavy_volume(traded, factor, value):
    case = fall(traded, factor, value)
    assert case.findings(900) == case.findings() == [(900, "split", "adjusted")]
    assert case.status(900) == ("ok", None)
    assert_allclose(case.sample(), traded.returns, atol=1e-9)


def test_a_demerger_leaves_no_return(traded):
    case = fall(traded, 0.58)
    assert case.findings() == [(900, "split", "adjusted")]
    assert_allclose(case.path(), np.delete(traded.returns, 899), atol=1e-9)


@pytest.mark.parametrize(("value", "high"), [(40, 1.3), (3, 1.9)])
def test_a_wide_range_on_heavy_volume_shows_a_crash(traded, value, high):
    case = fall(traded, 0.5, value).scale(high, 900, 901, ["high"])
    assert case.findings(900) == [(900, "huge_move", "kept")]
    assert_allclose(case.sample(), case.returns)


def test_a_fall_of_a_fifth_on_news_or_at_a_limit_is_no_split(traded):
    locked = fall(traded, 0.8)
    locked = locked.put("high", 900, locked["close"][900]).put("low", 900, locked["close"][900])
    for case in fall(traded, 0.8, value=10), locked:
        assert case.findings() == []


def test_the_week_after_settles_a_doubt(traded):
    case = fall(traded, 0.5, value=10).scale(1.1, 900, 901, ["high"])
    assert case.status(900) == case.status(904) == ("suspect", "unsettled_move")
    assert case.findings(905) == [(900, "split", "adjusted")]
    assert case.alerts()["revised_on"].to_list() == [case.day(905)]
    assert with_swings(case, 0.1).status(905) == ("suspect", "unsettled_move")
    wider = fall(traded, 0.5, value=12).scale(1.25, 900, 901, ["high"])
    assert wider.findings(905) == [(900, "huge_move", "filter_only")]
    assert with_swings(wider, 0.1).findings(905) == [(900, "huge_move", "kept")]


@pytest.mark.parametrize("value", [12, 15, 20])
def test_volume_alone_does_not_make_a_calm_halving_real(traded, value):
    case = fall(traded, 0.5, value).scale(1.1, 900, 901, ["high"])
    assert case.findings() == [(900, "huge_move", "filter_only")]


def test_a_fall_of_a_third_on_news_is_real_after_a_quarter(traded):
    case = fall(traded, 0.68, value=12).scale(1.08, 900, 901, ["high"])
    assert case.findings(962) == [(900, "huge_move", "filter_only")]
    assert case.findings(963) == [(900, "huge_move", "kept")]


def test_heavy_trading_on_the_eve_speaks_for_a_split(traded):
    surprise = fall(traded, 0.68, value=15).scale(1.08, 900, 901, ["high"])
    announced = surprise.scale(5, 898, 900, ["volume"])
    assert surprise.findings() == [(900, "huge_move", "kept")]
    assert announced.findings() == [(900, "split", "adjusted")]


def test_waiting_does_not_make_a_likely_split_real(aapl):
    """A fall of 70% with no storm after it, such as a demerger, which is near no common ratio."""
    case = aapl.scale(0.289 * aapl["close"][899] / aapl["close"][900], 900)
    assert case.findings() == [(900, "huge_move", "filter_only")]
    assert case.status(970) == ("suspect", "unsettled_move")


def test_the_way_back_from_a_real_spike_is_real(traded):
    case = traded.scale(1.45, 900, 903, QUOTES).scale(20, 900, 901, ["volume"])
    assert case.findings() == [(900, "huge_move", "kept"), (903, "huge_move", "kept")]


def test_a_split_that_comes_back_was_none(traded):
    def displaced(factor):
        return traded.scale(factor, 900, 901, QUOTES)

    assert displaced(0.5).findings(900) == [(900, "split", "adjusted")]
    assert_allclose(displaced(0.5).path(), traded.without(900, 901).returns, atol=1e-9)
    assert_allclose(displaced(0.75).path(), displaced(0.75).returns)
    assert displaced(0.75).status(901) == ("suspect", "unsettled_move")


@pytest.mark.parametrize("swing", [0, 0.1])
def test_with_closes_alone_a_move_that_fits_a_split_stays_in_doubt(aapl, swing):
    case = aapl.scale(0.5, 900).scale(np.exp(swing * np.array([1, 0, 1])), 901, 904)
    assert case.findings() == [(900, "huge_move", "filter_only")]


@pytest.mark.parametrize("factor", [1.1 / 2, 0.9 / 2, 0.9 / 4, 0.9 / 1.5, 1.1 * 2])
def test_with_closes_alone_a_split_on_a_day_of_ten_percent_stays_in_doubt(aapl, factor):
    case = aapl.scale(factor * aapl["close"][899] / aapl["close"][900], 900)
    assert case.findings() == [(900, "huge_move", "filter_only")]
    assert case.status(970) == ("suspect", "unsettled_move")


def test_with_closes_alone_a_calm_fall_that_fits_no_split_stays_in_doubt(aapl):
    """It may be a demerger."""
    assert aapl.scale(0.58, 900).status(1250) == ("suspect", "unsettled_move")


def test_a_move_that_fits_no_split_and_never_came_back_is_real_if_swings_follow(aapl):
    case = aapl.scale(0.58, 900).scale(np.exp(0.05 * np.array([1, 0, 1, 0, 1])), 901, 906)
    assert case.findings(962) == [(900, "huge_move", "filter_only")]
    assert case.findings(963) == [(900, "huge_move", "kept")]
    assert_allclose(case.sample(), case.returns)
    assert not case.scale(1 / 0.58, 930).alerts()["settled"].any()
    assert not aapl.scale(17.3, 900).alerts()["settled"].any()
