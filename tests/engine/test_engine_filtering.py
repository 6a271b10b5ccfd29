"""Variance paths and next variances against a plain recursion."""

from dataclasses import replace

import numpy as np
import pytest

from volatility import engine


@pytest.mark.parametrize(
    "terms",
    [
        {"omega": 0.0, "alpha1": 0.06, "beta1": 0.94},
        {"mu": 0.1, "omega": 0.4, "alpha1": 0.5, "beta1": 0.0},
        {"mu": -0.2, "omega": 0.1, "alpha1": 0.1, "gamma1": -0.07, "beta1": 0.8, "shape": 5.0},
    ],
)
def test_overlapping_windows_of_every_length(textbook, fit_series, windows_of, terms):
    returns = textbook.simulate(8, 400)
    lengths = np.array([*range(20), 255, 256, 370])
    start = np.arange(len(lengths))
    windows = replace(windows_of(returns), start=start, stop=start + lengths)
    estimates = replace(
        fit_series(returns),
        terms=tuple(terms),
        values=np.outer(1 - start / 1000, list(terms.values())),
        presample=1.0 + start,
    )
    paths, following = (
        engine.residuals(estimates, windows),
        engine.next_variance(estimates, windows),
    )
    assert np.diff(paths.bounds).tolist() == lengths.tolist()
    for i, length in enumerate(lengths):
        own, window = dict(zip(terms, estimates.values[i], strict=True)), returns[i : i + length]
        variances = textbook.variances(own, window, estimates.presample[i])
        path, volatility = slice(*paths.bounds[i : i + 2]), np.sqrt(variances[:-1])
        assert following[i] == pytest.approx(variances[-1], rel=1e-13)
        np.testing.assert_allclose(paths.volatility[path], volatility, rtol=1e-13)
        shocks = window - own.get("mu", 0)
        np.testing.assert_allclose(paths.standardized[path], shocks / volatility, rtol=1e-13)


def test_a_failed_fit_filters_to_nan(textbook, fit_series, windows_of):
    series = np.zeros(100), textbook.simulate(9, 100)
    estimates, windows = fit_series(*series), windows_of(*series)
    assert np.isnan(engine.next_variance(estimates, windows)).tolist() == [True, False]
    missing = np.isnan(engine.residuals(estimates, windows).standardized)
    assert missing.tolist() == [True] * 100 + [False] * 100


def test_each_window_needs_a_fit(textbook, fit_series, windows_of):
    returns = textbook.simulate(9, 100)
    with pytest.raises(ValueError, match="one fit"):
        engine.next_variance(fit_series(returns), windows_of(returns, returns))
