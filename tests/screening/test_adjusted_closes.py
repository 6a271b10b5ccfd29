"""An adjusted close that contradicts the close and the dividend beside it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

EX_DATES = [300, 600, 900]


def paying(total, share):
    """Closes and dividends whose total return is that of `total`."""
    kept = np.ones(len(total))
    kept[EX_DATES] = 1 - share
    close = total["close"] * kept.cumprod()
    return total.set(close=close, dividend=close * (1 / kept - 1), adj_close=total["close"])


@pytest.mark.parametrize("share", [0.005, 0.06, 0.4])
@pytest.mark.parametrize("times", [0, 2])
def test_a_dividend_left_out_or_counted_twice(aapl, share, times):
    sound = paying(aapl, share)
    assert sound.findings() == []
    case = sound.scale((1 - share) ** (times - 1), 0, 900, ["adj_close"])
    assert_allclose(case.path(), aapl.returns, atol=1e-9)
    assert case.findings() == [(900, "bad_adjustment", "adjusted")]


def test_an_adjusted_close_that_only_copies_the_close(aapl):
    assert_allclose(paying(aapl, 0.06).set(adj_close="close").path(), aapl.returns, atol=1e-9)


def test_closes_that_are_both_adjusted_already(aapl):
    case = paying(aapl, 0.06).set(close="adj_close")
    assert_allclose(case.path(), aapl.returns, atol=1e-9)


def test_a_few_days_that_rounding_makes_look_subtracted_raise_no_alert(aapl):
    case = aapl.set(close=(aapl["close"] / 10).round(2), adj_close=(aapl["close"] / 11).round(2))
    assert len(case.screen.histories.subtracted)
    assert case.findings() == []


def test_the_price_bears_out_a_distribution_that_the_dividend_column_lacks(aapl):
    case = paying(aapl, 0.1).scale(0.1, 0, columns=["dividend"])
    assert_allclose(case.path(), aapl.returns, atol=1e-9)


@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.parametrize("base", [1, 0.37])
def test_dividends_subtracted_from_old_prices(aapl, make, stated, base):
    case = paying(aapl, 0.08)
    later = case["dividend"].sum() - case["dividend"].cumsum()
    case = case.set(adj_close=base * (case["close"] - later))
    case = case if stated else make(case.prices.drop("dividend"))
    # It takes the first returns to show it.
    assert_allclose(case.path()[2:], aapl.returns[2:], atol=0.04)
    assert case.findings() == [(3, "bad_adjustment", "adjusted")]
