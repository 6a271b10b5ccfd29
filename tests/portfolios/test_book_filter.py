"""The book's own filter, on shocks whose true risk is known."""

import numpy as np
import pytest

from volatility.portfolios.book_filter import scenario_scales

SESSIONS = 750


def deviation(shocks, exposures):
    return np.std(exposures @ shocks * scenario_scales(shocks, exposures))


def stocks(last):
    """Thirty symbols whose market is wilder after falls, and ends with three moves of `last`."""
    random = np.random.default_rng(0)
    market, trend = random.standard_normal(SESSIONS), 0.0
    market[-3:] = last
    for t in range(SESSIONS - 3):
        market[t] *= np.exp(-trend)
        trend = 0.9 * trend + 0.1 * market[t]
    return market + random.standard_normal((30, SESSIONS))


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("quoted", [1, -1])
def test_a_fall_of_the_market_raises_the_risk_of_longs_and_shorts_alike(side, quoted):
    fallen, risen = (deviation(quoted * stocks(last), np.full(30, side)) for last in (-2, 2))
    # The true trends differ by 4 (1 - 0.9 ** 3).
    assert np.log(fallen / risen) == pytest.approx(1.08, rel=0.35)


def test_a_hedge_that_has_come_apart_is_seen():
    common, own = np.random.default_rng(1).standard_normal((2, SESSIONS))
    spread = np.where(np.arange(SESSIONS) < SESSIONS - 60, 0.2, 0.6)
    shocks = np.array([common, np.sqrt(1 - spread**2) * common + spread * own])
    assert deviation(shocks, np.array([1.0, -1.0])) == pytest.approx(0.6, rel=0.25)


def test_one_huge_gain_does_not_hide_risk():
    shocks, long = stocks(0), np.ones(30)
    before = deviation(shocks, long)
    shocks[:, -1] = 40
    assert deviation(shocks, long) > before


@pytest.mark.parametrize("sessions", [1, 2, SESSIONS])
def test_one_symbol_is_left_alone(sessions):
    shocks = stocks(-2)[:1, -sessions:]
    assert scenario_scales(shocks, np.array([-3.0])) == pytest.approx(np.ones(sessions))
