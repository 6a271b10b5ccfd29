import numpy as np
import pytest
from scipy import stats

from volatility.forecasts.tail_risk import empirical_tails

LEVELS = [0.05, 0.025, 0.01]
READ_AT = [0.045, 0.0225, 0.009]

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def tails_of(distribution):
    edge = distribution.ppf(0.025)
    return np.array([*distribution.ppf(LEVELS), distribution.expect(ub=edge, conditional=True)])


@pytest.mark.parametrize("n", [300, 620, 750, 751, 2520])
def test_matches_numpy_on_the_newest_residuals(as_residuals, n):
    z = np.random.default_rng(n).standard_t(5, n)
    newest = z[-750:]
    quantiles = np.quantile(newest, READ_AT, method="weibull")
    expected = [*quantiles, newest[newest <= quantiles[1]].mean()]
    np.testing.assert_allclose(empirical_tails(as_residuals(z))[0], expected, rtol=1e-12)


@pytest.mark.parametrize("n", [250, 750])
def test_a_new_draw_breaches_at_the_stated_rate(as_residuals, n):
    shocks = stats.t(5, scale=np.sqrt(0.6))
    tails = empirical_tails(as_residuals(*shocks.rvs((3000, n), random_state=1)))
    np.testing.assert_allclose(shocks.cdf(tails[:, :3]).mean(axis=0), READ_AT, rtol=0.05)
    assert tails[:, 3].mean() == pytest.approx(
        shocks.expect(ub=shocks.ppf(READ_AT[1]), conditional=True), rel=0.02
    )


@pytest.mark.parametrize("n", [2, 5, 20, 60, 100, 150])
def test_short_windows_err_toward_more_risk(as_residuals, n):
    shocks = stats.t(4, scale=np.sqrt(0.5))
    tails = empirical_tails(as_residuals(*shocks.rvs((2000, n), random_state=2)))
    rates = shocks.cdf(tails[:, :3]).mean(axis=0)
    assert (rates < LEVELS).all()
    assert n < 20 or (rates > np.array(LEVELS) / 2).all()


@pytest.mark.parametrize(
    "z",
    [
        np.zeros(20),
        np.zeros(900),
        np.full(900, -0.01),
        np.full(900, 1.0),
        np.full(900, np.nan),
        np.r_[np.zeros(745), -1, 2, -np.inf, np.nan, np.inf],
        np.empty(0),
    ],
)
def test_a_window_without_a_tail_gets_a_typical_one(as_residuals, z):
    [tails] = empirical_tails(as_residuals(z))
    assert (tails <= tails_of(stats.t(4, scale=np.sqrt(0.5))) + 1e-9).all()
    assert (tails <= tails_of(stats.norm())).all()
    assert (tails >= tails_of(stats.t(2)) - 1e-6).all()


def test_two_residuals_allow_for_a_volatility_that_is_barely_known(as_residuals):
    [tails] = empirical_tails(as_residuals(np.array([1.0, -1.0])))
    np.testing.assert_allclose(tails, tails_of(stats.t(2)), rtol=1e-6)


def test_jumps_after_frozen_prices_do_not_explode(as_residuals):
    z = np.zeros(750)
    z[::50] = -1e9
    assert empirical_tails(as_residuals(z))[0, 2:].tolist() == [-10, -10]


def test_tails_are_ordered_and_independent_of_other_windows(as_residuals):
    rng = np.random.default_rng(3)
    paths = [
        rng.standard_t(2, n) * (rng.random(n) < rng.random()) for n in rng.integers(0, 1000, 400)
    ]
    tails = empirical_tails(as_residuals(*paths))
    assert (tails < 0).all()
    assert (np.diff(tails[:, :3]) <= 0).all()
    assert (tails[:, 3] <= tails[:, 1] + 1e-12).all()
    alone = [empirical_tails(as_residuals(path))[0] for path in paths]
    np.testing.assert_array_equal(tails, alone)


def test_no_windows(as_residuals):
    assert empirical_tails(as_residuals()).shape == (0, 4)
