from math import log

import numpy as np
import polars as pl
import pytest

from schemas.settings.model import Model
from schemas.tables.heads import ConditionalVolatility
from volatility.forecasts.walk_forward import walk_forward
from volatility.price_batch import PriceBatch
from volatility.returns import daily_returns, price_moves
from volatility.screening import Context


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("log", [100 * log(1.1), 100 * log(1.2)]),
        ("simple", [10, 20]),
        ("difference", [10, 11]),
        ("none", [110, 66]),
    ],
)
def test_returns_use_the_adjusted_close_and_leave_a_split_out(kind, expected):
    prices = pl.DataFrame({"close": [200.0, 210.0, 130.0], "adj_close": [100.0, 110.0, 66.0]})
    returns = daily_returns(price_moves(prices, np.array([0])), kind, pl.Series([1.0, 1.0, 0.5]))
    assert returns[1:].to_list() == pytest.approx(expected)


def test_an_adjusted_close_is_never_compared_with_a_plain_one():
    prices = pl.DataFrame({"close": [200.0, 210.0, 231.0], "adj_close": [100.0, None, 50.0]})
    returns = daily_returns(price_moves(prices, np.array([0])), "simple")
    assert returns[1:].to_list() == pytest.approx([5, 10])


def test_the_path_of_a_model_of_levels_shows_changes(aapl):
    head = np.array([len(aapl) - 1])
    tables = walk_forward(
        Model(returns="none", ar=1), PriceBatch(aapl.prices, Context()), head, head, "x"
    )
    path = ConditionalVolatility.checked(tables[ConditionalVolatility])
    assert path["daily_return"].to_list() == np.diff(aapl["close"]).tolist()
