"""A row's view depends on its own symbol's past alone, whatever is wrong with the prices."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_frame_equal

from schemas.tables.alerts import PriceAlerts
from volatility.screening import Context, Screen

KINDS = ("log", "simple", "difference", "none")
DAYS = 220


def damaged(seed, symbol="X"):
    """Prices with faults so dense that they run into each other, and facts about them."""
    rng = np.random.default_rng(seed)
    close = 50 * np.exp(rng.normal(0, 0.015, DAYS).cumsum())
    kept, split = np.ones(DAYS, bool), np.full(DAYS, np.nan)
    troubled = rng.integers(0, DAYS, 25)
    for row in troubled:
        span = slice(row, row + rng.choice([1, 1, 2, 4, 7, 15]))
        factor = rng.choice([0.01, 0.1, 0.5, 0.58, 0.66, 0.8, 3, 10, 77, 100])
        match rng.integers(9):
            case 0 | 1 | 2:
                close[span] *= factor
            case 3 | 4:
                close[row:] *= factor
                split[row] = rng.choice([np.nan, 1 / factor, 2])
            case 5 | 6:
                close[span] = close[row - 1]
            case 7:
                kept[span] = False
            case 8:
                close[row] *= rng.choice([0, -1])
    days = np.busday_offset(date(2020, 1, 6), np.arange(DAYS))
    prices = pl.DataFrame(
        {
            "symbol": symbol,
            "date": days,
            "close": close,
            "adj_close": np.where(rng.random(DAYS) < rng.choice([0, 0.9, 1]), close / 2, np.nan),
            "high": close * rng.choice([1.01, 2], DAYS),
            "low": close * 0.99,
            "volume": rng.choice([0, 1, 1, 1, 2, 30], DAYS) * 1e5,
            "previous_close": np.r_[np.nan, close[:-1]] * rng.choice([1, 1, 0.5], DAYS),
            "split": split,
            "dividend": np.where(rng.random(DAYS) < 0.03, 0.01 * np.abs(close), np.nan),
        }
    ).fill_nan(None)
    decisions = prices[np.unique(troubled[:6])].select("symbol", "date")
    choices = rng.choice(["accept", "exclude"], len(decisions))
    rejected = prices.filter(~kept).select("symbol", "date").head(2)
    prices = prices.filter(kept)
    if seed % 3 == 0:
        quotes = pl.col("symbol", "close", "adj_close")
        prices = prices.upsample("date", every="1d").with_columns(quotes.forward_fill())
        prices = prices.select("symbol", pl.exclude("symbol"))
        rejected = rejected.join(prices, on="date", how="anti")
    return prices, decisions.with_columns(decision=choices), rejected


def screen_of(prices, decisions, rejected):
    return Screen(prices, Context(decisions=decisions, non_positive=rejected))


def answers(screen, rows, returns, lookback, origin=0):
    """All that the screen says of each row."""
    view = screen.returns_at(rows, returns, lookback)
    singles = (
        view.daily_return,
        view.previous_day,
        view.illiquid,
        view.suspect_reason.fill_null("").to_numpy(),
        screen.unfrozen_rows(rows) - origin,
        screen.week_masks(rows),
    )
    return [
        [single[index] for single in singles]
        + [
            array[windows.start[index] : windows.stop[index]]
            for windows in (view.sample, view.path)
            for array in (windows.days, windows.values)
        ]
        for index in range(len(rows))
    ]


def assert_same(left, right):
    for one, other in zip(left, right, strict=True):
        assert_array_equal(one, other)


@pytest.mark.parametrize("seed", range(12))
def test_later_prices_and_other_rows_change_nothing(seed):
    prices, *facts = damaged(seed)
    returns, lookback = KINDS[seed % 4], (0, 30, 7, 0, 100)[seed % 5]
    whole = screen_of(prices, *facts)
    together = answers(whole, np.arange(len(prices)), returns, lookback)
    for row in range(seed % 3, len(prices), 3):
        then, rows = screen_of(prices.head(row + 1), *facts), np.array([row])
        assert_same(answers(then, rows, returns, lookback)[0], together[row])
        if row % 4 == 0:
            assert_frame_equal(then.alerts(rows), whole.alerts(rows))


@pytest.mark.parametrize("returns", KINDS)
def test_other_symbols_and_their_order_change_nothing(returns):
    parts = [damaged(seed, f"S{seed}") for seed in np.random.default_rng(1).permutation(12)]
    parts[3] = (parts[3][0].head(1), *parts[3][1:])
    prices, *facts = (pl.concat(frames) for frames in zip(*parts, strict=True))
    shuffled = (frame.sample(fraction=1, shuffle=True, seed=1) for frame in facts)
    batch = screen_of(prices.cast({"symbol": pl.Categorical}), *shuffled)
    origins = np.cumsum([0] + [len(part[0]) for part in parts])
    alerts = PriceAlerts.checked(batch.alerts(origins[1:] - 1))
    together = answers(batch, np.arange(len(prices)), returns, 60)
    for part, origin in zip(parts, origins, strict=False):
        alone, rows = screen_of(*part), np.arange(len(part[0]))
        for row, own in enumerate(answers(alone, rows, returns, 60, -origin)):
            if row % 3 == 0:
                assert_same(own, together[origin + row])
        assert_frame_equal(alone.alerts(rows[-1:]), alerts.filter(symbol=part[0]["symbol"][0]))


@pytest.mark.parametrize("seed", range(20, 30))
def test_the_scale_of_prices_changes_nothing(seed):
    prices, *facts = damaged(seed)
    money = pl.col("close", "adj_close", "high", "low", "previous_close", "dividend")
    rows = np.arange(0, len(prices), 9)
    plain = answers(screen_of(prices, *facts), rows, "log", 0)
    scaled = answers(screen_of(prices.with_columns(money * 3.7e-5), *facts), rows, "log", 0)
    for one, other in zip(plain, scaled, strict=True):
        assert_same(one[1:7], other[1:7])
        assert_allclose(one[-1], other[-1], atol=1e-9)


@pytest.mark.parametrize("returns", KINDS)
def test_windows_are_finite_and_the_path_holds_the_sample(returns):
    for seed in range(40, 50):
        prices, *facts = damaged(seed)
        rows = np.arange(len(prices))
        for *_, days, values, path_days, path in answers(
            screen_of(prices, *facts), rows, returns, 50
        ):
            assert len(values) <= 50
            assert np.isfinite(path).all()
            assert (np.diff(path_days) > 0).all()
            assert path_days[:1].tolist() == days[:1].tolist()
            assert path[path_days.searchsorted(days)].tolist() == values.tolist()


def test_rows_share_their_returns(aapl):
    view = aapl.scale(10, 1100, 1101).screen.returns_at(np.arange(1000, 1252), "log", 500)
    assert len(view.sample.values) < 4 * 752


def test_no_rows_and_absurd_prices(aapl, make):
    nothing = np.zeros(0, np.int64)
    for screen in aapl.screen, aapl.without(0).screen:
        assert len(screen.returns_at(nothing, "log", 10).sample) == 0
        assert len(screen.alerts(nothing)) == len(screen.target_dates(nothing)) == 0
    absurd = make.of([1, 1e300, 1e-300, 1, 2, 5e-324, 1e308, -1e308, 1, 1e90, 1e-9, 3])
    for returns in KINDS:
        assert np.isfinite(absurd.path(returns=returns)).all()
    assert len(absurd.alerts())
