"""What holds for every fit, whichever engine and process makes it."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, replace

import numpy as np
import psutil
import pytest
from scipy import signal, stats

from schemas.settings.model import Model
from volatility.models import (
    estimate,
    estimation,
    general,
    ignores_shocks,
    long_run,
    project,
    residuals,
    tail_quantiles,
)

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    "settings", [{}, {"constant": False}, {"variance": "gjr", "distribution": "t"}]
)
def test_the_engines_agree(settings, windows_of, indices):
    growing = indices["CAC"][:800] * np.exp(np.arange(800) / 200)  # ends at persistence 1
    windows = windows_of(indices["DAX"], indices["SMI"], growing)
    fast = estimate(Model(**settings), windows)
    slow = estimate(Model(**settings, engine="arch"), windows)
    assert slow.terms == fast.terms
    assert slow.by_arch.all()
    assert not fast.by_arch.any()
    assert long_run(Model(**settings), slow)[0][2] == pytest.approx(1, abs=1e-12)
    assert slow.log_likelihood == pytest.approx(fast.log_likelihood, abs=1e-6)
    for name in ("values", "std_errors", "robust_std_errors", "nyblom", "presample"):
        assert getattr(slow, name) == pytest.approx(getattr(fast, name), rel=2e-4, nan_ok=True)


def test_arch_answers_for_what_numba_cannot_verify(monkeypatch, windows_of, indices):
    windows = windows_of(indices["DAX"], indices["SMI"], np.ones(300))
    fast = estimate(Model(), windows)
    doubtful = replace(fast.take(np.array([0, 2, 2])), n_obs=windows.lengths)
    degenerate = np.array([False, False, True])
    monkeypatch.setattr(estimation, "fit_first_order", lambda *args: (doubtful, degenerate))
    fit = estimate(Model(), windows)
    assert fit.by_arch.tolist() == [False, True, False]
    assert fit.converged.tolist() == [True, True, False]
    assert fit.values[:2] == pytest.approx(fast.values[:2], rel=1e-4)


@pytest.mark.parametrize(
    "settings",
    [
        {"engine": "arch"},
        {"variance": "egarch", "ar": 1},
        {"variance": "aparch", "distribution": "t"},
        {"ma": 1, "distribution": "ged"},
    ],
)
def test_the_scale_of_the_data_makes_no_difference(settings, windows_of, indices):
    model, scales = Model(**settings), np.array([1, 1e-4, 1e4])
    windows = windows_of(*np.outer(scales, indices["FTSE"][:1000]))
    fit = estimate(model, windows)
    unitless = fit.values[:, [term not in ("mu", "omega") for term in fit.terms]]
    assert fit.converged.all()
    assert np.abs(unitless - unitless[0]).max() < 1e-6
    ahead = project(model, fit, windows)
    figures = [ahead.mean, *ahead.horizon_volatility.T, np.sqrt(long_run(model, fit)[1])]
    for figure in figures:
        assert figure / scales == pytest.approx(figure[0], rel=1e-5)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"variance": "ewma"},
        {"variance": "egarch", "distribution": "skewt"},
        {"variance": "aparch", "ar": 1, "ma": 1, "d": 1, "distribution": "ged"},
    ],
)
def test_bad_windows_neither_raise_nor_warn(settings, windows_of):
    model, noise = Model(**settings), np.random.default_rng(0).standard_normal(60)
    hopeless = [[], np.zeros(60), np.full(60, 0.1), [*noise, np.nan], [*noise, np.inf], [1.0]]
    awkward = [[*np.zeros(59), 5.0], [*noise, 1e9], np.tile([1.0, -1.0], 30), np.arange(60.0)]
    windows = windows_of(*hopeless, *awkward)
    fit = estimate(model, windows)
    assert not fit.converged[: len(hopeless)].any()
    ahead = project(model, fit, windows)
    assert np.isfinite(ahead.horizon_volatility[fit.converged]).all()
    assert len(residuals(model, fit, windows).bounds) == len(windows) + 1
    assert len(long_run(model, fit)[0]) == len(tail_quantiles(model, fit)) == len(windows)
    none = windows.take(slice(0))
    nothing = estimate(model, none)
    assert project(model, nothing, none).horizon_volatility.shape == (0, 5)
    assert len(long_run(model, nothing)[0]) == len(tail_quantiles(model, nothing)) == 0


def test_no_clustering_is_found_exactly(windows_of, indices):
    # Each large return is followed by a small one, so the best alpha is its bound.
    seesaw = np.random.default_rng(0).standard_normal(600) * np.tile([2.0, 0.5], 300)
    model = Model(garch_lags=0)
    fit = estimate(model, windows_of(seesaw, indices["DAX"]))
    assert fit.converged.all()
    assert fit.values[0, 2] == 0
    assert np.isnan(fit.std_errors[0, 2])
    assert ignores_shocks(model, fit).tolist() == [True, False]


@pytest.mark.parametrize("engine", ["auto", "arch"])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"arch_lags": 2, "distribution": "t"},
        {"variance": "aparch", "ar": 1},
        {"distribution": "ged"},
    ],
)
def test_degenerate_windows_get_no_numbers(settings, engine, windows_of, indices):
    sound, position = indices["FTSE"][:500], np.arange(500)
    degenerate = [
        sound[:25],
        np.where(position % 5 == 0, sound, 0),
        np.where(position == 250, 1e3, sound),
        np.where(position < 350, sound, 0),  # frozen at the end: the likelihood has no maximum
    ]
    fit = estimate(Model(**settings, engine=engine), windows_of(sound, *degenerate))
    assert fit.converged.tolist() == [True] + [False] * len(degenerate)
    for field in ("values", "std_errors", "robust_std_errors", "nyblom", "log_likelihood"):
        assert np.isnan(getattr(fit, field)[1:]).all()


def test_a_regression_with_nothing_left_to_explain_gets_no_numbers(windows_of):
    decay, trend = 100 * 0.99 ** np.arange(300), np.arange(300.0)
    for ar in (1, 2):
        fit = estimate(Model(returns="none", ar=ar, variance="constant"), windows_of(decay, trend))
        assert np.isnan(fit.values).all()


@pytest.mark.parametrize(
    "settings",
    [
        {"arch_lags": 2, "garch_lags": 2},
        {"variance": "egarch", "ma": 1},
        {"variance": "aparch", "distribution": "skewt"},
    ],
)
def test_archs_optimiser_finds_nothing_better(settings, windows_of, indices):
    windows = windows_of(indices["SMI"][:700], indices["CAC"][-700:])
    ours, theirs = (estimate(Model(**settings, engine=e), windows) for e in ("auto", "arch"))
    assert not ours.by_arch.any()
    assert theirs.by_arch.all()
    assert np.all(ours.log_likelihood > theirs.log_likelihood - 0.01)


def test_a_start_with_no_likelihood_is_not_verified(windows_of, indices):
    starts = np.full((1, 2, 5), np.nan)
    fit, degenerate = general.fit(Model(arch_lags=2), windows_of(indices["DAX"]), starts)
    assert not fit.converged[0]
    assert not degenerate[0]


def test_arma_of_a_high_order_is_verified_on_short_windows(windows_of, indices):
    # In about one in four, the best candidate creeps along a valley by the unit circle.
    years = [returns[at : at + 250] for returns in indices.values() for at in range(0, 1500, 250)]
    assert general.fit(Model(ar=5, ma=5), windows_of(*years))[0].converged.all()


def test_no_optimum_at_beta_0_is_missed(windows_of, indices):
    """ARCH is GARCH with beta = 0, so it cannot fit better."""
    starts = range(0, 1600, 10)
    windows = windows_of(*(series[at : at + 120] for series in indices.values() for at in starts))
    garch, arch = (general.fit(Model(ar=1, garch_lags=lags), windows)[0] for lags in (1, 0))
    assert (garch.log_likelihood > arch.log_likelihood - 0.01).all()


def aparch_log_likelihood(returns, mu, omega, alpha, gamma, beta, delta):
    shocks = returns - mu
    news = np.append(np.mean(shocks**2) ** 0.5, np.abs(shocks) - gamma * shocks)[:-1] ** delta
    powers = signal.lfilter([1], [1, -beta], omega + alpha * news, zi=[beta * news[0]])[0]
    return stats.norm.logpdf(shocks, scale=powers ** (1 / delta)).sum()


@pytest.mark.parametrize(
    ("index", "first", "count", "terms"),
    [
        ("CAC", 380, 250, (0.063, 0.789, 0.004, -0.999, 0, 4)),
        ("FTSE", 620, 120, (-0.018, 0.858, 0.066, -0.999, 0, 0.5)),
        ("DAX", 1078, 120, (0.099, 0.175, 0.157, 0.9997, 0.705, 0.5)),  # another is at mu = 0.139
        ("SMI", 308, 500, (0.135, 0.181, 0.093, 0.9997, 0.751, 0.5)),  # and here at 0.109
    ],
)
def test_aparch_looks_in_corners_and_between_cusps(index, first, count, terms, windows_of, indices):
    returns = indices[index][first : first + count]
    fit = estimate(Model(variance="aparch"), windows_of(returns))
    assert fit.log_likelihood[0] > aparch_log_likelihood(returns, *terms) - 0.05


def test_an_egarch_that_magnifies_its_start_is_passed_over(windows_of, indices):
    model, windows = Model(variance="egarch", garch_lags=3), windows_of(indices["CAC"][60:120])
    fit, _ = general.fit(model, windows)
    nudged = replace(fit, presample=fit.presample * (1 + 1e-9))
    first, second = (project(model, each, windows).volatility[0] for each in (fit, nudged))
    assert second == pytest.approx(first, rel=1e-8)


def test_an_integrated_fit_of_any_order_sums_to_exactly_1(windows_of, indices):
    growing = indices["CAC"][:800] * np.exp(np.arange(800) / 200)
    for model in (Model(arch_lags=3, garch_lags=2), Model(variance="gjr", arch_lags=2)):
        persistence, variance = long_run(model, estimate(model, windows_of(growing)))
        assert persistence[0] == 1.0
        assert np.isnan(variance[0])


def test_an_overdifferenced_series_keeps_an_invertible_moving_average(windows_of):
    # Begun from zeros, its second difference is exactly a moving average with two unit roots.
    noise = np.append([0, 0], np.random.default_rng(1).standard_normal(400))
    fit = estimate(Model(d=2, ma=3, constant=False, variance="constant"), windows_of(noise))
    assert fit.converged[0]
    assert 0.99 < np.abs(np.roots([1, *fit.values[0, :3]])).max() < 1


@pytest.mark.parametrize(
    "settings",
    [
        {"variance": "egarch", "arch_lags": 2, "ar": 2, "ma": 2, "distribution": "t"},
        {"variance": "aparch", "garch_lags": 2, "distribution": "ged"},
    ],
)
def test_a_fit_and_its_forecast_owe_nothing_to_their_batch(settings, windows_of, indices):
    model = Model(**settings)
    series = [
        indices["DAX"][:900],
        np.full(950, np.nan),
        indices["SMI"][:301],
        indices["CAC"][:555],
    ]

    def figures(*series):
        windows = windows_of(*series)
        fit = estimate(model, windows)
        ahead = project(model, fit, windows).horizon_volatility
        return np.column_stack(
            (fit.values, fit.std_errors, fit.nyblom, ahead, *long_run(model, fit))
        )

    together = figures(*series)
    assert np.isfinite(together[[0, 2, 3], 0]).all()
    np.testing.assert_array_equal(together, np.vstack([figures(each) for each in series]))


def test_the_shared_pool_gives_what_one_process_gives(windows_of, indices):
    model = Model(arch_lags=2, garch_lags=0, engine="arch")
    windows = windows_of(*(indices["DAX"][start : start + 300] for start in range(0, 1000, 100)))
    with ThreadPoolExecutor() as threads:
        pooled = list(threads.map(estimate, [model] * 2, [windows] * 2))
    alone = estimate(model, windows.take(slice(3, 5)))
    for field in fields(alone)[1:]:
        for fit in pooled:
            np.testing.assert_array_equal(getattr(fit, field.name)[3:5], getattr(alone, field.name))


WORKERS_SCRIPT = """
import os, sys
import numpy as np
from schemas.settings.model import Model
from volatility.arrays import Windows
from volatility.models import estimate

os.chdir(sys.argv[1])
sys.path.insert(0, sys.argv[1])
edges = np.arange(11) * 100
values = np.random.default_rng(0).standard_normal(1000)
windows = Windows(values, np.arange(1000, dtype=np.int32), edges[:-1], edges[1:])
print(estimate(Model(variance="constant", engine="arch"), windows).converged.sum(), flush=True)
input()
"""


def test_workers_ignore_a_users_modules_and_end_with_their_parent(tmp_path):
    for name in ("schemas", "volatility", "tasks"):
        (tmp_path / f"{name}.py").write_text("raise ImportError('the user\\'s own')")
    command = [sys.executable, "-c", WORKERS_SCRIPT, str(tmp_path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"10\n"
        children = psutil.Process(parent.pid).children()
        parent.kill()

    def is_running(child):
        try:
            return child.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 60
    while any(map(is_running, children)) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not any(map(is_running, children))


def test_verified_fits_do_not_import_arch():
    script = """
import sys
import numpy as np
from schemas.settings.model import Model
from volatility.arrays import Windows
from volatility.models import *

values = np.append(np.random.default_rng(0).standard_t(4, 500), np.zeros(300))
windows = Windows(values, np.arange(800, dtype=np.int32), np.array([0, 500]), np.array([500, 800]))
general = [Model(variance=kind, distribution="skewt") for kind in ("gjr", "egarch", "aparch")]
for model in (EWMA, Model(), Model(variance="gjr", distribution="t"), *general):
    fit = estimate(model, windows)
    project(model, fit, windows), long_run(model, fit), tail_quantiles(model, fit)
print(sorted({"arch", "scipy.stats", "pandas"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
