"""The scales on a book's scenarios, on returns whose true risk is known."""

import numpy as np
import pytest

from schemas.settings.model import Model
from volatility.arrays import Windows
from volatility.portfolios import simulation
from volatility.portfolios.exposures import Exposures
from volatility.portfolios.overshoot import overshoot_factor
from volatility.portfolios.paths import PathGroup, Paths

SYMBOLS, SESSIONS = 400, 750


def risk_of(returns, volatilities, value=100.0):
    """Of one value in each symbol. Both are in percent, and the last volatility is the forecast."""
    days = np.busday_offset("2021-01-04", np.arange(SESSIONS)).astype(np.int32)
    own, past = np.arange(SYMBOLS), volatilities[:, :-1]
    stops = SESSIONS * (own + 1)
    windows = Windows(returns.ravel() / 100, np.tile(days, SYMBOLS), stops - SESSIONS, stops)
    paths = Paths(SYMBOLS, [PathGroup(own, windows, (returns / past).ravel(), past.ravel(), stops)])
    book = Exposures(np.full(SYMBOLS, value), own, own, 0 * own)
    forecast = np.zeros(SYMBOLS), volatilities[:, -1]
    risk = simulation.simulate(Model(), book, paths, *forecast, days[-1])
    assert risk.volatilities.sum() == pytest.approx(risk.figures["volatility"])
    assert risk.shortfalls.sum() == pytest.approx(risk.figures["expected_shortfall_975"])
    return risk.figures


@pytest.mark.parametrize("forecasts", ["right", "noise"])
def test_noise_in_the_forecasts_does_not_raise_a_books_risk(forecasts):
    """Uncorrected, the noise would add exp(2 * 0.3 ** 2) - 1, or 20%, to the VaR."""
    random = np.random.default_rng(0)
    volatilities = random.lognormal(0, 0.3, (SYMBOLS, SESSIONS + 1))
    true = volatilities if forecasts == "right" else np.ones_like(volatilities)
    figures = risk_of(true[:, :-1] * random.standard_normal((SYMBOLS, SESSIONS)), volatilities)
    assert figures["value_at_risk_95"] == pytest.approx(1.645 * np.hypot.reduce(true[:, -1]), 0.1)


@pytest.fixture
def in_step(monkeypatch):
    """The risk of symbols that all make the same moves of 40% a day, under given scales."""
    moves = 40 * np.sort(np.random.default_rng(3).standard_normal(SESSIONS))

    def risk(scales, value):
        monkeypatch.setattr(simulation, "scenario_scales", lambda *_: np.ones(SESSIONS) * scales)
        return risk_of(np.tile(moves, (SYMBOLS, 1)), np.full((SYMBOLS, SESSIONS + 1), 40.0), value)

    return risk


def test_a_books_scale_does_not_compound_a_shorts_loss_nor_take_a_long_past_its_value(in_step):
    large, small = (in_step(scale, -1.0)["value_at_risk_99"] for scale in (0.9, 0.3))
    assert large == pytest.approx(3 * small)
    worst_doubled = np.where(np.arange(SESSIONS) < 15, 2.0, 0.5)
    assert in_step(worst_doubled, 1.0)["value_at_risk_99"] == pytest.approx(SYMBOLS)


@pytest.mark.parametrize("value", [1.0, -1.0])
def test_a_book_is_no_more_volatile_than_its_symbols_moving_as_one(in_step, value):
    risk = in_step(2.2, value)
    assert risk["volatility"] == pytest.approx(0.4 * SYMBOLS)
    assert risk["value_at_risk_99"] == pytest.approx(in_step(1.0, value)["value_at_risk_99"])


@pytest.mark.parametrize(("shock", "counted"), [(7, 7), (30, 10)])
def test_a_shorts_loss_compounds_up_to_ten_deviations_as_its_symbols_does(
    monkeypatch, shock, counted
):
    monkeypatch.setattr(simulation, "scenario_scales", lambda *_: np.ones(SESSIONS))
    shocks = np.random.default_rng(4).standard_normal(SESSIONS)
    shocks[:30] = shock
    risk = risk_of(np.tile(40 * shocks, (SYMBOLS, 1)), np.full((SYMBOLS, SESSIONS + 1), 40.0), -1.0)
    for name in "value_at_risk_99", "expected_shortfall_975":
        assert risk[name] == pytest.approx(SYMBOLS * np.expm1(0.4 * counted))


def test_a_frozen_spell_does_not_shrink_the_rest():
    shocks, exposures = (
        np.random.default_rng(1).standard_normal((2, SESSIONS)),
        np.ones((2, SESSIONS)),
    )
    shocks[0, 300], exposures[0, 280:301] = 30, 0.03
    assert overshoot_factor(shocks, exposures) > 0.95


@pytest.mark.parametrize("sessions", [1, 2, SESSIONS])
def test_one_symbol_is_left_alone(sessions):
    shocks, logs = np.random.default_rng(2).standard_normal((2, 1, sessions))
    assert overshoot_factor(shocks, -np.exp(logs)) == pytest.approx(1)
