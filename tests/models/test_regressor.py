"""Aligning a regressor by date."""

from dataclasses import replace

import numpy as np
import pytest

from schemas.settings.model import Model
from volatility.models import estimate, project, with_regressor

CHANGES = {
    "log": lambda prices: 100 * np.diff(np.log(prices)),
    "simple": lambda prices: 100 * np.diff(prices) / prices[:-1],
    "difference": np.diff,
    "none": lambda prices: prices[1:],
}


def rows(windows, index):
    span = slice(windows.start[index], windows.stop[index])
    return windows.days[span], windows.values[span], windows.regressors[span]


@pytest.mark.parametrize("kind", CHANGES)
def test_holidays_give_the_returns_between_shared_dates(kind, windows_of):
    y, x = 50 + np.random.default_rng(0).random((2, 12))
    y_days, x_days = np.delete(np.arange(12), [3, 4]), np.delete(np.arange(12), 8)
    shared, change = np.intersect1d(y_days, x_days), CHANGES[kind]
    paired = with_regressor(
        Model(returns=kind, x="X", x_lags=(0, 1)),
        windows_of(change(y[y_days]), days=[y_days[1:]]),
        windows_of(change(x[x_days]), days=[x_days[1:]]),
    )
    days, values, regressors = rows(paired, 0)
    assert days.tolist() == shared[1:].tolist()
    assert values == pytest.approx(change(y[shared]))
    assert regressors[:, 0] == pytest.approx(change(x[shared]))
    assert regressors[1:, 1] == pytest.approx(change(x[shared])[:-1])
    assert paired.next_regressors[0] == pytest.approx([np.nan, regressors[-1, 0]], nan_ok=True)


def test_a_long_gap_or_a_late_start_does_not_become_one_wild_return(windows_of):
    regressor = windows_of(np.ones(5), days=[[3, 4, 5, 15, 16]])
    paired = with_regressor(Model(x="X", x_lags=(0,)), windows_of(np.ones(20)), regressor)
    days, values, _ = rows(paired, 0)
    assert days.tolist() == [4, 5, 16]
    assert values.tolist() == [1, 1, 1]


def test_no_shared_date_gives_an_empty_window(windows_of):
    model = Model(x="X", x_lags=(1,))
    regressor = windows_of([], [1.0, 2.0], days=[[], [50, 51]])
    paired = with_regressor(model, windows_of(np.ones(9), np.ones(9)), regressor)
    assert paired.lengths.tolist() == [0, 0]
    assert not estimate(model, paired).converged.any()


def test_a_window_does_not_depend_on_the_others(windows_of):
    random, model = np.random.default_rng(1), Model(x="X", x_lags=(0, 2))
    days = [np.flatnonzero(random.random(80) < 0.7) for _ in range(2)]
    y, x = (windows_of(random.normal(size=len(own)), days=[own]) for own in days)
    stops = np.arange(1, len(y.days) + 1)
    y = replace(y, start=0 * stops, stop=stops)
    x = replace(x, start=0 * stops, stop=np.searchsorted(x.days, y.days, side="right"))
    together = with_regressor(model, y, x)
    for index in range(len(stops)):
        one = slice(index, index + 1)
        alone = with_regressor(model, y.take(one), x.take(one))
        np.testing.assert_equal(rows(together, index), rows(alone, 0))
        np.testing.assert_equal(together.next_regressors[index], alone.next_regressors[0])


def test_the_mean_is_known_only_without_lag_zero(windows_of, fit_of):
    y, x = windows_of([1.0, 2.0, 3.0, 4.0]), windows_of([10.0, 20.0, 30.0, 50.0])
    for lags, d, mean in (
        ((1, 2), 0, 1 + 25 + 3),
        ((1, 2), 1, 4 + 1 + 10 + 1),
        ((0, 1), 0, np.nan),
    ):
        model = Model(x="X", x_lags=lags, d=d, variance="constant")
        ahead = project(model, fit_of(model, [1, 0.5, 0.1, 4]), with_regressor(model, y, x))
        assert ahead.mean[0] == pytest.approx(mean, nan_ok=True)
        assert ahead.volatility[0] == 2


def test_a_symbol_regressed_on_itself_has_no_fit(windows_of, indices):
    model, windows = Model(x="DAX", x_lags=(0,)), windows_of(indices["DAX"])
    assert not estimate(model, with_regressor(model, windows, windows)).converged[0]
