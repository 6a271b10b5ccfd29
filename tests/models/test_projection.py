"""Filters, horizons and tails against arch, statsmodels, scipy and plain loops."""

import numpy as np
import pandas as pd
import pytest
from arch import arch_model
from arch.univariate import GeneralizedError, Normal, SkewStudent, StudentsT
from scipy import integrate, stats
from statsmodels.tsa.statespace.sarimax import SARIMAX

from schemas.settings.model import Model
from volatility.arrays import HORIZONS
from volatility.models import (
    EWMA,
    estimate,
    ewma_estimates,
    ignores_shocks,
    long_run,
    project,
    residuals,
    tail_quantiles,
)

ENDS = np.array(HORIZONS) - 1


def cumulative(variances):
    return np.sqrt(np.cumsum(variances)[ENDS])


@pytest.mark.parametrize(
    ("settings", "options", "values"),
    [
        ({}, {}, [0.05, 0.04, 0.07, 0.9]),
        ({"variance": "gjr"}, {"o": 1}, [0.05, 0.04, 0.02, 0.1, 0.9]),
        ({"arch_lags": 3, "garch_lags": 0}, {"p": 3, "q": 0}, [0, 0.5, 0.1, 0.2, 0.3]),
        ({"garch_lags": 3}, {"q": 3}, [0, 0.05, 0.1, 0.3, 0.2, 0.35]),
        (
            {"variance": "gjr", "arch_lags": 2, "distribution": "skewt"},
            {"p": 2, "o": 2, "dist": "skewt"},
            [0, 0.05, 0.02, 0.01, 0.08, 0.04, 0.85, 6, -0.3],
        ),
    ],
)
def test_horizons_are_archs_analytic_ones(settings, options, values, windows_of, fit_of, indices):
    model, windows = Model(**settings), windows_of(indices["DAX"])
    theirs = arch_model(indices["DAX"], **options).fix(values)
    variances = theirs.forecast(horizon=252).variance.to_numpy()[-1]
    fit = fit_of(model, values, presample=2.0)
    ahead = project(model, fit, windows)
    assert ahead.mean[0] == values[0]
    assert ahead.volatility[0] ** 2 == pytest.approx(variances[0])
    assert ahead.horizon_volatility[0] == pytest.approx(cumulative(variances))
    path = residuals(model, fit, windows)
    assert path.standardized[-500:] == pytest.approx(theirs.std_resid[-500:])
    distant = theirs.forecast(horizon=2000).variance.to_numpy()[-1, -1]
    assert long_run(model, fit)[1][0] == pytest.approx(distant)


@pytest.mark.parametrize(
    ("settings", "values"),
    [
        ({}, [0, 0.01, 0.1, 0.9]),
        ({}, [0, 1e-9, 0.1, 0.9]),
        ({"variance": "gjr"}, [0, 0.02, 0.05, 0.1, 0.895]),
        ({"garch_lags": 2}, [0, 0.01, 0.1, 0.5, 0.4]),
        ({"variance": "egarch"}, [0, 0.002, 0.1, -0.05, 1.0]),
    ],
)
def test_an_ill_determined_long_run_gives_way_to_the_recent_variance(
    settings, values, windows_of, fit_of, indices
):
    model, returns = Model(**settings), indices["DAX"]
    ahead = project(model, fit_of(model, values), windows_of(returns))
    recent = pd.Series(returns**2).clip(upper=50).ewm(halflife=250).mean().iloc[-1]
    path = recent + (ahead.volatility[0] ** 2 - recent) * 0.99 ** np.arange(252)
    assert ahead.horizon_volatility[0] == pytest.approx(cumulative(path))


@pytest.mark.parametrize(("omega", "beta"), [((0.005, 0.03), (0.89, 0.89)), ((0, 0), (0.89, 0.9))])
def test_horizons_make_no_step_on_the_way_to_integration(omega, beta, windows_of, fit_of, indices):
    model, windows = Model(), windows_of(indices["DAX"])
    years = [
        project(model, fit_of(model, [0, w, 0.1, b]), windows).horizon_volatility[0, -1]
        for w, b in np.linspace(*zip(omega, beta, strict=True), 400)
    ]
    assert np.abs(np.diff(np.log(years))).max() < 0.005


@pytest.mark.parametrize(
    ("settings", "options", "values"),
    [
        ({"variance": "egarch"}, {"vol": "EGARCH"}, [0, 0.01, 0.15, -0.08, 0.96]),
        (
            {"variance": "egarch", "arch_lags": 2, "garch_lags": 2, "distribution": "ged"},
            {"vol": "EGARCH", "p": 2, "o": 2, "q": 2, "dist": "ged"},
            [0, 0.01, 0.1, 0.1, -0.1, 0.02, 0.6, 0.35, 1.3],
        ),
        ({"variance": "aparch"}, {"vol": "APARCH"}, [0, 0.04, 0.1, 0.5, 0.88, 1.0]),
        (
            {"variance": "aparch", "arch_lags": 2, "distribution": "t"},
            {"vol": "APARCH", "p": 2, "o": 2, "dist": "t"},
            [0, 0.05, 0.06, 0.05, 0.5, 0.1, 0.86, 1.4, 8],
        ),
    ],
)
def test_horizons_are_archs_simulated_ones(settings, options, values, windows_of, fit_of, indices):
    model, windows = Model(**settings), windows_of(indices["DAX"])
    theirs = arch_model(indices["DAX"], **{"o": 1} | options)
    shape = values[len(values) - theirs.distribution.num_params :]
    draws = type(theirs.distribution)(seed=0).simulate(shape)
    forecast = theirs.fix(values).forecast(
        horizon=252, method="simulation", simulations=10_000, rng=draws
    )
    variances = forecast.variance.to_numpy()[-1]
    fit = fit_of(model, values, presample=2.0)
    ahead = project(model, fit, windows)
    assert ahead.volatility[0] ** 2 == pytest.approx(variances[0])
    assert ahead.horizon_volatility[0] == pytest.approx(cumulative(variances), rel=0.01)
    if model.variance == "egarch":
        assert long_run(model, fit)[1][0] == pytest.approx(variances[200:].mean(), rel=0.02)


def test_aparch_persistence_is_ding_granger_and_engles(fit_of):
    model = Model(variance="aparch")
    persistence, variance = long_run(model, fit_of(model, [0, 0.04, 0.1, 0.5, 0.88, 1.3]))
    kappa = stats.norm.expect(lambda z: (abs(z) - 0.5 * z) ** 1.3)
    assert persistence[0] == pytest.approx(0.1 * kappa + 0.88)
    assert variance[0] == pytest.approx((0.04 / (1 - persistence[0])) ** (2 / 1.3))


def test_simulation_depends_on_the_window_alone(windows_of, fit_of, indices):
    model = Model(variance="aparch")
    fit = fit_of(model, [0, 0.04, 0.1, 0.5, 0.88, 1.0])
    alone = project(model, fit, windows_of(indices["DAX"]))
    both = project(model, fit.take(np.array([0, 0])), windows_of(indices["SMI"], indices["DAX"]))
    np.testing.assert_array_equal(both.horizon_volatility[1], alone.horizon_volatility[0])


@pytest.mark.parametrize(
    ("variance", "values"),
    [("egarch", [0, 0.02, 0.3, -0.1, 1.0, 3]), ("aparch", [0, 0.02, 0.3, 0.3, 0.9, 3.5, 3])],
)
def test_explosive_fits_stay_within_what_was_seen(variance, values, windows_of, fit_of, indices):
    model, windows = Model(variance=variance, distribution="t"), windows_of(indices["DAX"])
    fit = fit_of(model, values)
    daily = project(model, fit, windows).horizon_volatility[0] / np.sqrt(HORIZONS)
    assert np.all((daily > 0) & (daily <= residuals(model, fit, windows).volatility.max()))
    assert np.isnan(long_run(model, fit)[1][0])


@pytest.mark.parametrize("d", [0, 1, 2])
def test_a_level_is_forecast_as_statsmodels_does(d, windows_of, fit_of, usage):
    model = Model(returns="none", ar=2, d=d, ma=1, variance="constant")
    values = [0.3, 0.65, -0.1, 0.5, 9.8]
    theirs = SARIMAX(usage, order=(2, d, 1), trend="c").filter(values).get_forecast(252)
    ahead = project(model, fit_of(model, values), windows_of(usage))
    assert ahead.mean[0] == pytest.approx(theirs.predicted_mean[0])
    assert ahead.volatility[0] == pytest.approx(theirs.se_mean[0])
    assert ahead.horizon_volatility[0] == pytest.approx(theirs.se_mean[ENDS])


def test_a_cumulative_return_follows_the_means_dynamics(windows_of, fit_of, indices):
    # The sum of AR(1) returns is a level with this AR(2) mean, whose variance arch knows.
    returns, model = indices["DAX"], Model(ar=1)
    level = arch_model(np.cumsum(returns), mean="AR", lags=2, rescale=False)
    theirs = level.fix([0.05, 1.3, -0.3, 0.04, 0.07, 0.9]).forecast(horizon=252)
    fit = fit_of(model, [0.05, 0.3, 0.04, 0.07, 0.9], presample=2.0)
    ahead = project(model, fit, windows_of(returns))
    assert ahead.mean[0] == pytest.approx(0.05 + 0.3 * returns[-1])
    assert ahead.horizon_volatility[0] ** 2 == pytest.approx(theirs.variance.to_numpy()[-1, ENDS])


@pytest.mark.parametrize("count", [2, 40, 1859])
def test_ewma_is_riskmetrics(count, windows_of, indices):
    returns = indices["DAX"][:count]
    variances = [np.mean(returns[:30] ** 2)]
    for value in returns:
        variances.append(0.94 * variances[-1] + 0.06 * value**2)
    windows = windows_of(returns)
    fit = ewma_estimates(windows)
    ahead = project(EWMA, fit, windows)
    assert ahead.mean[0] == 0
    assert ahead.horizon_volatility[0] ** 2 == pytest.approx(variances[-1] * np.array(HORIZONS))
    assert residuals(EWMA, fit, windows).volatility ** 2 == pytest.approx(variances[:-1])
    assert np.isnan(long_run(EWMA, fit)[1][0])
    assert not ignores_shocks(EWMA, fit)[0]


def test_ewma_survives_a_flat_start(windows_of):
    windows = windows_of([*np.zeros(50), 1.0, -2.0])
    assert np.isfinite(residuals(EWMA, ewma_estimates(windows), windows).standardized).all()


def test_a_configured_ewma_has_a_mean_and_a_likelihood(windows_of, indices):
    model, returns = Model(variance="ewma"), indices["DAX"]
    fit = estimate(model, windows_of(returns))
    path = residuals(model, fit, windows_of(returns)).volatility
    assert fit.values[0] == pytest.approx([returns.mean(), 0, 0.06, 0.94])
    assert fit.std_errors[0, 0] == pytest.approx(stats.sem(returns))
    assert fit.log_likelihood[0] == pytest.approx(
        stats.norm.logpdf(returns, returns.mean(), path).sum()
    )
    expected = 0.94 * path[-1] ** 2 + 0.06 * (returns[-1] - returns.mean()) ** 2
    assert project(model, fit, windows_of(returns)).volatility[0] ** 2 == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "distribution", "shape"),
    [
        ("normal", Normal(), []),
        ("t", StudentsT(), [4.5]),
        ("skewt", SkewStudent(), [5.0, -0.3]),
        ("ged", GeneralizedError(), [1.2]),
    ],
)
def test_tails_integrate_the_density(name, distribution, shape, fit_of):
    def below(edge, power):
        def weighted(z):
            return z**power * np.exp(distribution.loglikelihood(shape, np.array([z]), np.ones(1)))

        return integrate.quad(weighted, -np.inf, edge)[0]

    model = Model(distribution=name)
    *quantiles, shortfall = tail_quantiles(model, fit_of(model, [0, 0.1, 0.1, 0.8, *shape]))[0]
    assert [below(edge, 0) for edge in quantiles] == pytest.approx([0.05, 0.025, 0.01])
    assert shortfall == pytest.approx(below(quantiles[1], 1) / 0.025)


def test_an_explosive_mean_is_forecast_as_a_random_walk(fit_of, windows_of):
    model = Model(returns="none", ar=1, variance="constant")
    ahead = project(model, fit_of(model, [0.0, 1.02, 4.0]), windows_of(np.arange(100.0)))
    assert ahead.mean[0] == pytest.approx(1.02 * 99)
    assert ahead.horizon_volatility[0] == pytest.approx(2 * np.sqrt([5, 10, 21, 63, 252]))
