"""A single symbol's risk for a short position."""

import numpy as np
import polars as pl
import pytest

from tests.portfolios.books import DAYS
from volatility.formulas.outcomes import LOSSES


def devalued():
    """A rate that jumps up now and then, and the same rate the other way up."""
    random = np.random.default_rng(3)
    moves = random.standard_normal(len(DAYS)) + 4 * (random.random(len(DAYS)) < 0.05)
    closes = np.exp(moves.cumsum() / 100)
    frames = ({"symbol": name, "date": DAYS, "close": closes**power} for name, power in PAIR)
    return pl.concat(map(pl.DataFrame, frames))


PAIR = ("UP", 1), ("DOWN", -1)


@pytest.mark.parametrize(
    "model",
    [
        'variance = "ewma"',
        "min_observations = 1000",
        'variance = "constant"\ndistribution = "skewt"\nquantiles = "distribution"',
    ],
    ids=["empirical", "fallback", "skewed distribution"],
)
def test_a_short_is_a_long_in_the_inverse(desk, model):
    desk.set_up({"UP": -1}, devalued(), f"[[models]]\n{model}")("run")
    down, up = desk.table("latest").to_dicts()
    for name in LOSSES:
        assert up[f"short_{name}"] == pytest.approx(down[name], rel=1e-3)
        assert down[f"short_{name}"] == pytest.approx(up[name], rel=1e-3)
    assert up["short_value_at_risk_99"] > 1.3 * up["value_at_risk_99"]


def test_rises_are_backtested_and_a_short_book_agrees(desk):
    desk.set_up({"UP": -100}, devalued(), '[[models]]\nvariance = "ewma"').backfill(-101)
    rows = desk.table("forecasts").filter(symbol="UP")
    rises = (rows["daily_return"][1:] > rows["short_value_at_risk_95"][:-1]).sum()
    tests = desk.table("backtests").filter(test="kupiec")
    short = tests.filter(symbol="UP", measure="short_value_at_risk_95")
    assert short.select("n_obs", "breaches").row(0) == (100, rises)
    assert tests.filter(symbol="DOWN", measure="value_at_risk_95")["breaches"].item() == rises > 0
    assert "Short VaR 99%" in desk("backtest", "UP").out
    rise = 100 * np.expm1(rows["short_value_at_risk_99"][-1] / 100)
    assert desk.latest["value_at_risk_99"] == pytest.approx(rise, rel=1e-3)
