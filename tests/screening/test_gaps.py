"""Frozen, filled, missing, pegged and non-positive prices, and the symbol's week."""

from datetime import date

import numpy as np
import pytest
from numpy.testing import assert_allclose

from volatility.sessions import missed_sessions


def every_day(case, make):
    prices = case.prices.upsample("date", every="1d").fill_null(strategy="forward")
    return make(prices, **case.context)


def test_a_frozen_price_holds_the_last_sound_forecast(aapl):
    case = aapl.freeze(900, 960)
    assert case.status(903) == ("ok", None)
    for row in 904, 959:
        assert case.status(row) == ("stale", "frozen_price")
        assert case.volatility(row) == pytest.approx(aapl.volatility(899))
    assert case.alerts(930).select("date", "kind", "sessions").rows() == [
        (aapl.day(900), "frozen", 31)
    ]


def test_a_frozen_run_inside_the_history_is_neither_calm_nor_one_big_day(aapl):
    case = aapl.freeze(900, 960)
    assert_allclose(case.path(), np.delete(aapl.returns, range(899, 960)))
    assert case.status(975) == ("ok", None)
    assert case.volatility() == pytest.approx(aapl.volatility(), rel=0.05)
    assert case.findings() == [(900, "frozen", "excluded")]


def test_no_decision_makes_a_frozen_price_calm(aapl):
    assert aapl.freeze(900).decide("accept", 900).status(950)[0] == "stale"


def test_lone_repeated_closes_stay(dax):
    assert np.count_nonzero(dax.sample() == 0) == 73


def test_filled_weekends_give_no_returns(dax, make):
    case = every_day(dax, make)
    moved = dax.returns[dax.returns != 0]  # this series fills its holidays too
    assert_allclose(case.path(), moved, atol=1e-11)
    assert case.alerts().select("kind", "sessions").rows() == [
        ("filled", len(case) - 1 - len(moved))
    ]
    friday, saturday, monday = (case.forecast(7 * 100 + day) for day in (4, 5, 7))
    assert saturday["daily_return"] is None
    assert saturday["annualized_volatility"] == pytest.approx(friday["volatility"] * 252**0.5)
    assert saturday["target_date"] == friday["target_date"] == monday["as_of"]
    assert monday["previous_date"] == friday["as_of"]


def test_filled_weekends_do_not_count_toward_a_freeze(dax, make):
    case = every_day(dax.freeze(503, 508), make)  # from a Thursday to a Wednesday
    assert case.screen.unfrozen_rows(np.array([708, 709])).tolist() == [708, 702]


def test_filled_holidays_are_known_by_the_calendar_or_the_volume(aapl, traded, make):
    by_calendar = every_day(aapl.knowing(calendars={"AAPL": "XNYS"}), make)
    for case in by_calendar, every_day(traded, make):
        assert_allclose(case.path(), aapl.returns, atol=1e-11)


def test_a_week_from_sunday_to_thursday(aapl, make):
    case = make.of(aapl["close"], date(2015, 1, 4), "1111001")
    thursday = case.forecast(904)
    assert (thursday["target_date"] - thursday["as_of"]).days == 3
    moved = aapl.returns[aapl.returns != 0]
    assert_allclose(every_day(case, make).path()[-1200:], moved[-1200:], atol=1e-11)


def test_a_seven_day_market(aapl, make):
    case = make.of(aapl["close"], week="1111111")
    friday = case.forecast(7 * 100 + 4)
    assert friday["annualized_volatility"] == pytest.approx(friday["volatility"] * 365**0.5)
    assert friday["target_date"] == case.day(7 * 100 + 5)
    assert_allclose(case.path(), aapl.returns)


def test_the_target_date_follows_the_exchange(aapl):
    eve = aapl.prices["date"].index_of(date(2018, 3, 29))  # of Good Friday
    assert aapl.forecast(eve)["target_date"] == date(2018, 3, 30)
    listed = aapl.knowing(calendars={"AAPL": "XNYS"})
    assert listed.forecast(eve)["target_date"] == date(2018, 4, 2)


def test_missed_sessions():
    last = np.array(["2024-03-28"] * 4 + ["2024-04-05"], "datetime64[D]").astype(np.int32)
    masks, calendars = np.array([31, 31, 31, 127, 31]), [None, "XNYS", "XLON", None, "XNYS"]
    # Good Friday closes New York; Easter Monday closes London too.
    assert missed_sessions(last, date(2024, 4, 2), masks, calendars).tolist() == [3, 2, 1, 5, 0]


def test_a_calendar_yields_to_the_week_outside_its_records():
    last = np.array(["1980-01-04"], "datetime64[D]").astype(np.int32)
    assert missed_sessions(last, date(1980, 1, 11), np.array([31]), ["XSAU"]).tolist() == [5]


def test_a_month_s_move_is_not_one_day_s(aapl):
    case = aapl.without(900, 921)
    assert_allclose(case.path(), np.delete(aapl.returns, range(899, 921)))
    assert case.forecast(900)["daily_return"] is None
    assert case.status(900) == ("suspect", "after_gap")
    assert case.status(905) == ("ok", None)
    assert case.findings() == [(900, "gap", "excluded")]


def test_a_holiday_week_keeps_its_return(aapl):
    case = aapl.without(900, 905)
    assert_allclose(case.path(), case.returns)


def test_a_crash_across_a_halt_is_suspect_until_new_returns_or_a_decision(aapl):
    case = aapl.scale(0.6, 910).without(900, 921)
    assert case.status(915) == ("suspect", "move_across_gap")
    assert not case.alerts(915)["settled"][0]
    assert case.status(930) == case.decide("exclude", 900).status(901) == ("ok", None)
    assert_allclose(case.decide("accept", 900).sample(), case.returns)


def test_mostly_zero_returns_fall_back(aapl, make):
    case = make.of(np.repeat(aapl["close"][:400], 3))
    assert case.status() == ("fallback", "illiquid")


def test_pegged_and_constant_series_are_never_ok(aapl, make):
    pegged = make.of(7.46 * aapl["close"] ** 0.01)
    assert pegged.status() == ("fallback", "illiquid")
    newly_pegged = make.of(np.exp(np.r_[aapl.returns, aapl.returns[:25] / 100].cumsum() / 100))
    assert newly_pegged.status() == ("fallback", "illiquid")
    for closes in np.ones(600), 1.001 ** np.arange(600):
        assert make.of(closes).status()[0] != "ok"


def test_a_rejected_price_is_suspect_for_a_quarter(aapl):
    case = aapl.listed("non_positive", 900).without(900, 901)
    assert case.status(899) == case.status(970) == ("ok", None)
    assert case.status(900) == case.status(950) == ("suspect", "non_positive")
    for row in 899, 950:
        assert case.alerts(row).select("date", "settled").rows() == [(aapl.day(900), False)]
    decided = aapl.listed("non_positive", 900).decide("exclude", 900).without(900, 901)
    assert decided.status(900) == ("ok", None)
    assert decided.alerts()["settled"].all()
    assert aapl.listed("non_positive", 900).status(901) == ("ok", None)  # replaced since


def test_differences_carry_a_price_through_zero(aapl):
    oil = aapl.scale(0.1, 0).put("close", 900, -37.0).put("close", 901, 9.0)
    assert_allclose(oil.sample(returns="difference"), np.diff(oil["close"]))
    assert oil.status(905, returns="difference")[0] != "suspect"
    assert oil.status(900) == oil.status(905) == ("suspect", "non_positive")
    assert np.isfinite(oil.path()).all()


def test_a_spread_near_zero_has_no_huge_moves(aapl, make):
    spread = make.of(np.r_[-1, 0, aapl.returns])
    assert_allclose(spread.sample(returns="difference"), np.diff(spread["close"]))
