"""Estimates against R, statsmodels, plain arch and known parameters."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from arch import arch_model
from arch.univariate import APARCH, EGARCH, GARCH, ConstantMean, GeneralizedError, SkewStudent
from scipy.signal import lfilter

from schemas.settings.model import Model
from volatility.models import estimate, residuals, with_regressor

DATA = Path(__file__).parents[1] / "data"
EXPECTED = json.loads((DATA / "expected.json").read_text())


def named(fit, field="values"):
    return dict(zip(fit.terms, getattr(fit, field)[0], strict=True))


@pytest.mark.parametrize("case", EXPECTED["family"], ids=lambda case: case["model"]["name"])
def test_estimates_match_r(case, windows_of, indices, usage):
    model = Model(**case["model"])
    windows = windows_of(usage if model.returns == "none" else indices[case["symbol"]])
    if model.x:
        windows = with_regressor(model, windows, windows_of(indices[model.x]))
    fit = estimate(model, windows)
    assert fit.converged[0]
    assert not fit.by_arch[0]
    found = {term: named(fit)[term] for term in case["estimates"]}
    assert found == pytest.approx(case["estimates"], abs=case["tolerance"])


def test_arch_meets_the_accuracy_benchmark(windows_of):
    case = EXPECTED["dem_gbp"]
    returns = pl.read_csv(DATA / case["data"])["return_pct"].to_numpy()
    fit = estimate(Model(engine="arch"), windows_of(returns))
    assert fit.by_arch[0]
    assert named(fit) == pytest.approx(case["estimates"], rel=2e-5)
    for errors in ("std_errors", "robust_std_errors"):
        assert named(fit, errors) == pytest.approx(case[errors], rel=2e-5)


def test_adl_is_least_squares_with_its_errors(windows_of, indices):
    y, x = indices["DAX"], indices["FTSE"]
    model = Model(ar=1, x="FTSE", x_lags=(2, 0), variance="constant")
    windows = with_regressor(model, windows_of(y), windows_of(x))
    fit = estimate(model, windows)
    ols = sm.OLS(y[2:], sm.add_constant(np.column_stack([y[1:-1], x[2:], x[:-2]]))).fit()
    assert fit.terms == ("mu", "ar1", "x0", "x2", "omega")
    assert fit.n_obs[0] == ols.nobs
    assert fit.log_likelihood[0] == pytest.approx(ols.llf, abs=1e-6)
    assert fit.values[0] == pytest.approx([*ols.params, ols.ssr / ols.nobs], rel=1e-5)
    assert fit.robust_std_errors[0, :4] == pytest.approx(ols.HC0_se, rel=1e-4)
    shocks = residuals(model, fit, windows)
    assert shocks.standardized * shocks.volatility == pytest.approx(ols.resid, abs=1e-5)


def test_an_autoregression_on_price_levels_is_least_squares(windows_of, indices):
    level = 5000 * np.exp(np.cumsum(indices["CAC"]) / 100)
    fit = estimate(Model(returns="none", ar=2, variance="constant"), windows_of(level))
    ols = sm.OLS(level[2:], sm.add_constant(np.column_stack([level[1:-1], level[:-2]]))).fit()
    assert fit.converged[0]
    assert fit.values[0, :3] == pytest.approx(ols.params, rel=1e-4)
    assert fit.std_errors[0, :3] == pytest.approx(ols.bse, rel=2e-3)


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ({"variance": "egarch", "distribution": "t"}, {"vol": "EGARCH", "o": 1, "dist": "t"}),
        ({"variance": "gjr", "distribution": "skewt"}, {"o": 1, "dist": "skewt"}),
        ({"distribution": "ged", "constant": False}, {"dist": "ged", "mean": "Zero"}),
        ({"variance": "aparch", "arch_lags": 1}, {"vol": "APARCH", "o": 1}),
        ({"ar": 2, "garch_lags": 2}, {"mean": "AR", "lags": 2, "q": 2}),
    ],
)
def test_agrees_with_plain_arch(settings, options, windows_of, indices):
    returns = indices["FTSE"]
    fit = estimate(Model(**settings), windows_of(returns))
    theirs = arch_model(returns, **options).fit(disp="off", backcast=fit.presample[0], tol=1e-10)
    assert fit.converged[0]
    assert fit.log_likelihood[0] == pytest.approx(theirs.loglikelihood, abs=0.01)
    assert np.nanmax(np.abs(fit.values[0] - theirs.params) / fit.std_errors[0]) < 0.1


@pytest.mark.parametrize("variance", ["egarch", "aparch"])
def test_errors_are_plain_archs(variance, windows_of, indices):
    returns = 3 * indices["FTSE"]  # in other units than the engine's, which omega's errors feel
    model = Model(variance=variance, constant=False, distribution="skewt")
    fit = estimate(model, windows_of(returns))
    theirs = arch_model(returns, mean="Zero", vol=variance, o=1, dist="skewt").fit(
        disp="off", backcast=fit.presample[0], tol=1e-12, cov_type="classic"
    )
    assert fit.std_errors[0] == pytest.approx(theirs.std_err.to_numpy(), rel=0.01)


@pytest.mark.parametrize(
    ("settings", "process", "distribution", "truth"),
    [
        (
            {"variance": "egarch", "distribution": "ged"},
            EGARCH(1, 1, 1),
            GeneralizedError,
            [0.05, 0.03, 0.15, -0.08, 0.97, 1.4],
        ),
        (
            {"variance": "aparch", "distribution": "skewt"},
            APARCH(1, 1, 1),
            SkewStudent,
            [0.05, 0.04, 0.1, 0.4, 0.89, 1.2, 7, -0.2],
        ),
    ],
)
def test_recovers_known_parameters(settings, process, distribution, truth, windows_of):
    source = ConstantMean(volatility=process, distribution=distribution(seed=1))
    fit = estimate(Model(**settings), windows_of(source.simulate(truth, 6000)["data"].to_numpy()))
    assert fit.converged[0]
    assert np.all(np.abs(fit.values[0] - truth) < 3 * fit.std_errors[0])
    assert np.all(fit.std_errors[0] < np.abs(truth) / 2)
    # With the right distribution the two kinds of error estimate the same thing.
    assert fit.robust_std_errors[0] == pytest.approx(fit.std_errors[0], rel=0.25)


def test_recovers_a_joint_arima_garch(windows_of):
    draws = np.random.default_rng(2).standard_normal
    shocks = GARCH().simulate([0.1, 0.1, 0.85], 4000, draws)[0]
    level = np.cumsum(lfilter([1], [1, -0.6], 0.2 + lfilter([1, 0.3], [1], shocks)))
    fit = estimate(Model(returns="none", ar=1, d=1, ma=1), windows_of(level))
    assert fit.n_obs[0] == 3998
    assert np.all(np.abs(fit.values[0] - [0.2, 0.6, 0.3, 0.1, 0.1, 0.85]) < 3 * fit.std_errors[0])
    assert fit.std_errors.max() < 0.03
