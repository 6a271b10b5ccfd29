import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import optimize, stats
from statsmodels.stats.diagnostic import acorr_ljungbox, het_arch

from volatility.arrays import Estimates
from volatility.diagnostics import diagnose, residual_statistics
from volatility.diagnostics.nyblom import nyblom_p_values

DATA = Path(__file__).parents[1] / "data"
SIGN_TESTS = ["sign_bias", "negative_sign_bias", "positive_sign_bias", "joint_sign_bias"]

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def run(residuals, nyblom=None, std_errors=np.nan):
    """One {(test, series, lag): (statistic, p-value)} for each window."""
    count = len(residuals.bounds) - 1
    nyblom = np.full((count, 4), np.nan) if nyblom is None else np.array(nyblom)
    terms, errors = ("mu", "alpha1", "beta1"), np.full((count, 3), std_errors)
    fits = Estimates(terms, errors, errors, errors, nyblom, *[None] * 5)
    result = diagnose(residual_statistics(residuals), fits)
    assert result.statistics.shape == result.p_values.shape == (count, len(result.tests))
    assert not np.isinf(result.statistics).any()
    assert (np.isnan(result.statistics) == np.isnan(result.p_values)).all()
    both = np.stack([result.statistics, result.p_values], axis=2)
    return [dict(zip(result.tests, row, strict=True)) for row in both]


def defined(results):
    return {test for (test, *_), (statistic, _) in results.items() if not np.isnan(statistic)}


def garch_variances(returns, mu, omega, alpha, beta):
    squares = (returns - mu) ** 2
    variances = [omega + (alpha + beta) * squares.mean()]
    for square in squares[:-1]:
        variances.append(omega + alpha * square + beta * variances[-1])
    return np.array(variances)


def test_aapl_matches_fgarch(as_residuals):
    expected = json.loads((DATA / "expected.json").read_text())["aapl"]
    frame = pl.read_csv(DATA / "AAPL.csv")
    prices = frame[[name for name in frame.columns if "close" in name.lower()][-1]].to_numpy()
    returns = 100 * (prices[1:] / prices[:-1] - 1)

    def cost(theta):
        variances = garch_variances(returns, *theta)
        return np.sum(np.log(variances) + (returns - theta[0]) ** 2 / variances)

    # The printed estimates have too few digits, so polish them with a solver of the test's own.
    printed = list(expected["estimates"].values())
    theta = optimize.minimize(cost, printed, method="Nelder-Mead", tol=1e-9).x
    [results] = run(as_residuals((returns - theta[0]) / np.sqrt(garch_variances(returns, *theta))))

    rows = expected["diagnostics"]
    assert list(results)[:9] == [(row["test"], row["series"], row["lag"]) for row in rows]
    for row, (statistic, p_value) in zip(rows, results.values(), strict=False):
        assert statistic == pytest.approx(row["statistic"], rel=1e-5)
        assert p_value == pytest.approx(row["p_value"], abs=1e-5)


@pytest.mark.parametrize("n", [26, 27, 101, 250, 2520, 4999])
@pytest.mark.parametrize("freedom", [3, 1000])
def test_residual_tests_match_scipy_and_statsmodels(as_residuals, n, freedom):
    z = np.random.default_rng(n).standard_t(freedom, n) + 0.1
    [results] = run(as_residuals(z))

    assert results["jarque_bera", "residuals", 0] == pytest.approx(stats.jarque_bera(z), rel=1e-8)
    w, p_value = results["shapiro_wilk", "residuals", 0]
    assert w == pytest.approx(stats.shapiro(z).statistic, abs=1e-7)
    assert p_value == pytest.approx(stats.shapiro(z).pvalue, rel=1e-4)
    for series, values in ("residuals", z), ("squared_residuals", z**2):
        for lag, row in acorr_ljungbox(values, lags=[10, 15, 20]).iterrows():
            assert results["ljung_box", series, lag] == pytest.approx(row.to_numpy(), rel=1e-8)
    assert results["arch_lm", "residuals", 12] == pytest.approx(
        het_arch(z, 12, result_object=False)[:2], rel=1e-8
    )


@pytest.mark.parametrize("place", [0, 5, 12, 500, -13, -1])
def test_arch_lm_survives_a_huge_residual_at_either_end(as_residuals, place):
    z = np.random.default_rng(1).standard_normal(1000)
    z[place] = -300
    [results] = run(as_residuals(z))
    assert results["arch_lm", "residuals", 12][0] == pytest.approx(
        het_arch(z, 12, result_object=False)[0], rel=1e-6
    )


@pytest.mark.parametrize("n", [12, 250, 2520])
@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_sign_bias_matches_its_regression_in_any_unit(as_residuals, n, unit):
    rng = np.random.default_rng(n)
    z, sigma = rng.standard_t(5, n), rng.uniform(0.5, 3, n)
    z[1:] *= 1 + 0.2 * (z[:-1] < 0)
    z[3] = 0  # counts as a rise
    u = (z * sigma)[:-1]
    fit = sm.OLS(z[1:] ** 2, np.column_stack([u**0, u < 0, u * (u < 0), u * (u >= 0)])).fit()
    joint = fit.wald_test(np.eye(4)[1:], use_f=False, scalar=True)
    expected = [*np.c_[abs(fit.tvalues), fit.pvalues][1:], (joint.statistic, joint.pvalue)]

    [results] = run(as_residuals(z, volatility=[sigma * unit]))
    found = [results[test, "squared_residuals", 0] for test in SIGN_TESTS]
    np.testing.assert_allclose(found, expected, rtol=1e-8)


# Hansen (1990), at 10%, 5% and 1%. He simulated them, so they are good to a few percent.
@pytest.mark.parametrize(
    ("coefficients", "critical"),
    [
        (1, (0.353, 0.470, 0.748)),
        (2, (0.610, 0.749, 1.07)),
        (4, (1.07, 1.24, 1.60)),
        (5, (1.28, 1.47, 1.88)),
        (6, (1.49, 1.68, 2.12)),
        (10, (2.29, 2.54, 3.05)),
        (20, (4.22, 4.52, 5.13)),
    ],
)
def test_nyblom_p_values_match_hansens_table(coefficients, critical):
    levels = np.array([0.10, 0.05, 0.01])
    assert (nyblom_p_values(np.array(critical) * 0.97, coefficients) > levels).all()
    assert (nyblom_p_values(np.array(critical) * 1.03, coefficients) < levels).all()


def test_nyblom_p_values_match_the_known_distributions():
    # Anderson and Darling (1952) for one coefficient; for two, Kolmogorov's law rescaled.
    one = nyblom_p_values(np.array([0.11888, 0.34730, 0.46136, 0.74346, 1.16786]), 1)
    np.testing.assert_allclose(one, [0.5, 0.1, 0.05, 0.01, 0.001], rtol=1e-4)
    x = np.linspace(0, 4, 333)
    two = stats.kstwobign.sf(np.pi * np.sqrt(x) / 2)
    np.testing.assert_allclose(nyblom_p_values(x, 2), two, rtol=1e-5)
    assert nyblom_p_values(np.array([7.0, 500.0]), 1).tolist() == [0, 0]


def test_nyblom_counts_only_the_terms_that_bounds_leave_free(as_residuals):
    # Each statistic is the 5% point for its number of degrees.
    cases = [
        ([0.46136, 0.46136, 0.46136, 1.0002], [1, 1, 1]),
        ([0.46136, 0.46136, np.inf, 0.7475], [1, 1, np.nan]),  # beta1 is 0
        ([0.46136, np.nan, np.nan, 0.7475], [1, 1, 1]),  # integrated
        ([0.46136, np.nan, np.nan, 0.46136], [1, np.nan, np.nan]),
    ]
    nyblom, errors = zip(*cases, strict=True)
    results = run(as_residuals(*np.ones((4, 3))), nyblom, errors)
    for statistics, result in zip(nyblom, results, strict=True):
        found = [result["nyblom", term, 0] for term in ("mu", "alpha1", "beta1", "joint")]
        expected = [(x, 0.05) if np.isfinite(x) else (np.nan, np.nan) for x in statistics]
        np.testing.assert_allclose(found, expected, rtol=1e-3)


def test_a_window_does_not_depend_on_its_neighbours(as_residuals):
    rng = np.random.default_rng(2)
    paths = [rng.standard_t(4, n) for n in (*rng.integers(0, 900, 70), 6000, 0, 2520)]
    paths[7][:] = np.nan
    for path, together in zip(paths, run(as_residuals(*paths)), strict=True):
        [alone] = run(as_residuals(path))
        np.testing.assert_array_equal(list(alone.values()), list(together.values()))


@pytest.mark.parametrize("value", [0.0, 0.3, -7e5, np.nan, np.inf, 1e200])
def test_a_constant_window_has_no_tests(as_residuals, value):
    assert defined(*run(as_residuals(np.full(301, value)))) == set()


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e200])
@pytest.mark.parametrize("place", [1, 150, 300])
def test_one_broken_residual_leaves_no_tests(as_residuals, value, place):
    z = np.random.default_rng(3).standard_normal(301)
    z[place] = value
    assert defined(*run(as_residuals(z))) == set()


def test_constant_squares_leave_only_the_tests_of_levels(as_residuals):
    [results] = run(as_residuals(np.random.default_rng(4).choice([-0.7, 0.7], 300)))
    assert defined(results) == {"jarque_bera", "shapiro_wilk", "ljung_box"}
    assert np.isnan(results["ljung_box", "squared_residuals", 10][0])


def test_sign_bias_needs_shocks_of_both_signs(as_residuals):
    [results] = run(as_residuals(np.random.default_rng(5).uniform(0, 2, 300)))
    assert defined(results) == {"jarque_bera", "shapiro_wilk", "ljung_box", "arch_lm"}


@pytest.mark.parametrize(
    ("test", "shortest"),
    [
        ("jarque_bera", 4),
        ("sign_bias", 6),
        ("ljung_box", 11),
        ("shapiro_wilk", 12),
        ("arch_lm", 26),
    ],
)
def test_each_test_starts_at_its_shortest_window(as_residuals, test, shortest):
    z = np.random.default_rng(6).uniform(0.1, 2, 30) * (-1) ** np.arange(30)
    results = run(as_residuals(*(z[:n] for n in range(30))))
    assert [n for n in range(30) if test in defined(results[n])] == list(range(shortest, 30))


def test_shapiro_wilk_ends_at_5000(as_residuals):
    z = np.random.default_rng(7).standard_normal(5001)
    last, beyond = run(as_residuals(z[:5000], z))
    assert defined(last) - defined(beyond) == {"shapiro_wilk"}


def test_no_windows(as_residuals):
    assert run(as_residuals()) == []
