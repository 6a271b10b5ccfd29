"""Glitches, changes of unit and huge moves, from the prices to the published status."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests.harness import DATA

QUOTES = ("close", "high", "low")


def test_reference_series_pass_untouched(make, gafa):
    europe = pl.read_csv(DATA / "eustocks.csv", try_parse_dates=True)
    dem_gbp = pl.read_csv(DATA / "dem_gbp_returns.csv")["return_pct"].to_numpy()
    cases = [make.of(closes, europe["Date"][0]) for closes in europe.drop("Date")]
    cases += [make.of(np.exp(np.r_[0, dem_gbp].cumsum() / 100))]
    cases += [make(prices.drop("adj_close")) for prices in gafa.partition_by("symbol")]
    for case in cases:
        assert_allclose(case.sample(), case.returns, atol=1e-11)
        assert case.findings() == []
        assert case.status() == ("ok", None)


def test_each_kind_of_return(make):
    usage = make.of(pl.read_csv(DATA / "WWWUSAGE.csv")["Close"])
    close = usage["close"]
    assert usage.sample(returns="none").tolist() == close.tolist()
    assert usage.sample(returns="difference").tolist() == np.diff(close).tolist()
    assert_allclose(usage.sample(returns="simple"), 100 * np.diff(close) / close[:-1], atol=1e-12)


@pytest.mark.parametrize("factor", [100, 10, 0.1, 0.01, 1000])
@pytest.mark.parametrize("sessions", [1, 3, 30])
def test_a_slipped_decimal_point_leaves_no_trace(aapl, factor, sessions):
    case = aapl.scale(factor, 900, 900 + sessions)
    assert case.status(900) == ("suspect", "unsettled_move")
    for row in 900 + sessions, -1:
        assert case.status(row) == ("ok", None)
        assert case.volatility(row) == pytest.approx(aapl.volatility(row), rel=1e-6)
    assert_allclose(case.sample(returns="difference"), np.diff(aapl["close"]), atol=1e-9)
    assert case.alerts()["settled"].all()
    assert case.alerts()["action"].unique().to_list() == ["excluded"]


def test_a_glitch_is_known_only_once_it_reverses(aapl):
    case = aapl.scale(10, 900, 901)
    assert case.findings(899) == []
    assert case.findings(900) == [(900, "huge_move", "filter_only")]
    assert case.findings(901) == [(900, "glitch", "excluded")]
    assert case.alerts()["factor"][0] == pytest.approx(10)


@pytest.mark.parametrize("factor", [2, 0.3, 9, 0.0037, 80])
def test_any_other_lone_bad_price_is_stepped_over(aapl, factor):
    case = aapl.scale(factor, 900, 901)
    assert_allclose(case.path(), aapl.without(900, 901).returns, atol=1e-9)
    assert_allclose(case.path(returns="none"), aapl.without(900, 901)["close"])
    assert case.view(901).previous_day[0] == case["date"][899].astype(int)


def test_several_wild_prices_in_a_row_are_left_out(aapl):
    case = aapl.scale(np.array([7, 300, 0.02]), 900, 903)
    assert_allclose(case.path(), np.delete(aapl.returns, range(899, 903)))


def test_a_glitch_beside_a_split_is_told_from_it(aapl):
    case = aapl.scale(0.5, 900).scale(100, 902, 903)
    assert case.findings() == [(900, "huge_move", "filter_only"), (902, "glitch", "excluded")]


@pytest.mark.parametrize("factor", [100, 10, 0.3])
def test_a_bad_first_price(aapl, factor):
    case = aapl.scale(factor, 0, 1)
    assert_allclose(case.path(), aapl.returns[1:])
    assert case.status(15) == ("suspect", "first_price")
    assert case.status() == ("ok", None)
    assert_allclose(aapl.scale(100, 1, 2).path(), aapl.returns, atol=1e-9)


@pytest.mark.parametrize("factor", [0.01, 100, 1e-6])
def test_a_change_of_unit(aapl, factor):
    case = aapl.scale(factor, 900)
    assert case.status(900) == ("suspect", "unsettled_move")
    assert case.status(901) == ("ok", None)
    assert_allclose(case.sample(901), aapl.returns[:901], atol=1e-9)
    assert_allclose(case.sample(returns="none"), factor * aapl["close"])
    assert_allclose(case.sample(899, "none"), aapl["close"][:900])
    assert case.findings() == [(900, "unit_change", "excluded")]


def test_a_collapse_to_a_hundredth_on_heavy_trading_is_no_change_of_unit(traded):
    case = traded.scale(0.01, 900, columns=QUOTES).scale(300, 900, columns=["volume"])
    assert case.scale(5, 900, 901, ["high"]).status(905) == ("suspect", "unsettled_move")


@pytest.mark.parametrize("factor", [0.48, 1 / 2, 2 / 3, 10])
def test_split_or_crash_raises_the_forecast_but_not_the_coefficients(aapl, factor):
    case = aapl.scale(factor, 900)
    assert_allclose(case.sample(), np.delete(aapl.returns, 899))
    assert_allclose(case.path(), case.returns)
    assert case.status(905) == ("suspect", "unsettled_move")
    assert case.volatility(905) > 4 * aapl.volatility(905)
    assert case.status() == ("suspect", "unsettled_move")  # if real, it changes the coefficients
    assert case.volatility() == pytest.approx(aapl.volatility(), rel=0.02)
    assert not case.alerts()["settled"][0]


def test_a_crash_and_a_rebound_are_not_taken_for_a_glitch(aapl):
    case = aapl.scale(0.65, 900, 902)
    assert_allclose(case.path(), case.returns)
    assert case.status(903)[0] == "suspect"


def test_a_move_that_is_ordinary_for_the_symbol_stays(make):
    moves = np.random.default_rng(1).normal(0, 0.11, 600)
    moves[500] = -0.45
    case = make.of(np.exp(moves.cumsum()))
    assert_allclose(case.sample(), case.returns)


def test_a_penny_stock_bouncing_between_two_ticks_is_not_calmed(make):
    case = make.of(np.random.default_rng(1).choice([0.01, 0.02], 600))
    moves = case.path()[-200:]
    assert np.sqrt(np.mean(moves**2)) > 45


def test_volume_that_doubles_with_the_shares_shows_no_crash(traded):
    case = traded.scale(0.1, 900, columns=QUOTES).scale(10, 900, columns=["volume"])
    assert case.findings()[0][2] != "kept"


def test_a_spike_on_heavy_volume_that_reverses_exactly_is_left_open(traded):
    case = traded.scale(3, 900, 901).scale(8, 900, 901, ["volume"])
    assert case.status(901) == ("suspect", "unsettled_move")
    assert_allclose(case.path(), case.returns)


def test_decisions_settle_a_huge_move(aapl):
    case = aapl.scale(0.5, 900)
    accepted, excluded = case.decide("accept", 900), case.decide("exclude", 900)
    assert_allclose(accepted.sample(), case.returns)
    assert_allclose(excluded.path(), np.delete(aapl.returns, 899))
    assert np.isnan(excluded.view(900).daily_return[0])
    assert excluded.status(901) == ("ok", None)
    for decided in accepted, excluded:
        assert decided.status(905)[0] != "suspect"
        assert decided.alerts()["settled"].all()


def test_one_decision_covers_a_spike_and_its_way_back(aapl):
    spike = aapl.scale(10, 900, 901)
    assert_allclose(spike.decide("accept", 900).sample(), spike.returns)
    # The smaller is below every automatic rule.
    for factor in 1.15, 10:
        excluded = aapl.scale(factor, 900, 901).decide("exclude", 900)
        assert_allclose(excluded.path(), aapl.without(900, 901).returns, atol=1e-9)


def test_an_unsettled_step_in_a_level_stays_suspect(aapl):
    case = aapl.scale(0.5, 900)
    assert case.view(returns="none").suspect_reason[0] == "unsettled_move"
    assert case.decide("exclude", 900).view(returns="none").suspect_reason[0] is None
