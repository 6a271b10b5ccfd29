"""Stated splits and dividends are applied once, and only where the prices still show them."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose


def in_column(case, row, split=None, dividend=None):
    return case.put("split", row, split).put("dividend", row, dividend)


def in_file(case, row, split=None, dividend=None):
    amounts = {"split": split, "dividend": dividend}
    columns = {name: pl.Series([value], dtype=pl.Float64) for name, value in amounts.items()}
    return case.listed("corporate_actions", row, **columns)


def in_both(case, row, **amounts):
    return in_file(in_column(case, row, **amounts), row, **amounts)


@pytest.mark.parametrize("state", [in_column, in_file, in_both])
@pytest.mark.parametrize("split", [2, 1.25, 1.1, 7, 0.1])
class TestSplit:
    def test_is_applied_to_unadjusted_closes(self, aapl, state, split):
        case = state(aapl.scale(split, 0, 900), 900, split=split)
        assert_allclose(case.path(), aapl.returns, atol=1e-9)
        assert_allclose(case.path(returns="difference"), np.diff(aapl["close"]), atol=1e-9)
        assert case.findings() == [(900, "split", "adjusted")]

    def test_is_not_applied_to_adjusted_ones(self, aapl, state, split):
        beside = aapl.set(adj_close="close").scale(split, 0, 900)
        for case in aapl, aapl.set(adj_close="close"), beside:
            case = state(case, 900, split=split)
            assert_allclose(case.path(), aapl.returns, atol=1e-9)
            assert case.findings() == [(900, "split", "kept")]


def test_an_adjusted_column_that_is_not_adjusted(aapl):
    case = aapl.scale(2, 0, 900).set(adj_close="close")
    assert case.status(901) == ("suspect", "unsettled_move")
    assert_allclose(in_column(case, 900, split=2).path(), aapl.returns, atol=1e-9)


def test_a_split_written_upside_down(aapl):
    case = in_column(aapl.scale(2, 0, 900), 900, split=0.5)
    assert_allclose(case.path(), aapl.returns, atol=1e-9)


def test_a_crash_on_the_day_of_a_split_is_still_seen(aapl):
    case = in_column(aapl.scale(2 / 0.55, 0, 900), 900, split=2)
    assert case.view(900).daily_return[0] == pytest.approx(aapl.returns[899] + 100 * np.log(0.55))
    assert case.status(900)[0] == "suspect"


def test_an_action_dated_on_a_weekend_belongs_to_the_next_price(aapl):
    monday = aapl.prices["date"].index_of(date(2017, 6, 12))
    dates = [date(2010, 1, 4), date(2017, 6, 10), date(2030, 1, 4)]
    listed = pl.DataFrame({"symbol": "AAPL", "date": dates, "split": 2.0, "dividend": 0.0})
    case = aapl.scale(2, 0, monday).knowing(corporate_actions=listed)
    assert_allclose(case.path(), aapl.returns, atol=1e-9)


@pytest.mark.parametrize("state", [in_column, in_file, in_both])
@pytest.mark.parametrize("dividend", [0.63, 60.0])
def test_a_dividend_is_added_back_once(aapl, state, dividend):
    paid = aapl.scale(1 - dividend / aapl["close"][900], 900)
    assert_allclose(state(paid, 900, dividend=dividend).path(), aapl.returns, atol=1e-9)
    adjusted = paid.set(adj_close=aapl["close"])
    assert_allclose(state(adjusted, 900, dividend=dividend).path(), aapl.returns, atol=1e-9)


def test_the_adjusted_close_is_never_compared_with_the_plain_one(aapl):
    case = aapl.set(adj_close=pl.when(pl.int_range(pl.len()) < 900).then(pl.col("close") * 0.8))
    case = case.put("adj_close", 300, None).put("adj_close", 400, -1.0)
    assert_allclose(case.path(), aapl.returns, atol=1e-9)
    assert_allclose(case.path(returns="none"), aapl["close"])


def test_a_break_in_the_adjusted_close_alone(aapl):
    case = aapl.set(adj_close="close").scale(0.5, 0, 900, ["adj_close"])
    assert_allclose(case.path(), aapl.returns, atol=1e-9)
    assert case.findings() == [(900, "bad_adjustment", "excluded")]


def test_a_restated_previous_close_settles_a_split(aapl):
    copied = aapl.scale(0.8, 800).scale(0.5, 900).set(previous_close=pl.col("close").shift())
    assert copied.findings() == [(900, "huge_move", "filter_only")]
    restated = copied.scale(0.5, 900, 901, ["previous_close"])
    restated = restated.scale(0.8, 800, 801, ["previous_close"])
    assert_allclose(restated.path(), aapl.returns, atol=1e-9)


def test_the_previous_close_neither_hides_a_missing_day_nor_a_glitch(aapl):
    crash = aapl.scale(0.58, 900).set(previous_close=pl.col("close").shift()).without(900, 901)
    assert_allclose(crash.path(), crash.returns)
    glitch = aapl.set(previous_close=pl.col("close").shift()).scale(10, 900, 901)
    assert_allclose(glitch.path(), aapl.returns, atol=1e-9)
