"""Invariance, bounds, the choice among optima, and windows that cannot be fitted."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, replace

import numpy as np
import pytest
from scipy import optimize

from volatility import engine


def assert_identical(left, right):
    for field in fields(left):
        np.testing.assert_array_equal(getattr(left, field.name), getattr(right, field.name))


@pytest.fixture(scope="module")
def assorted(textbook):
    """Series whose optima lie inside, on each bound, and in flat country."""
    random = np.random.default_rng(5)
    series = []
    for seed in range(15):
        count = int(random.integers(40, 900))
        series += [
            textbook.simulate(seed, count),
            -textbook.simulate(seed, count, alpha=0, gamma=0.3, beta=0.7),
            textbook.simulate(seed, count, omega=0.3, alpha=0.95, gamma=0, beta=0),
            textbook.simulate(seed, count) * np.exp(np.linspace(0, 2, count)),
            random.standard_normal(count),
        ]
    return series


@pytest.mark.parametrize("factor", [1e-4, 1e4])
def test_scale_changes_only_the_units(assorted, fit_series, variant, factor):
    plain = fit_series(*assorted, **variant)
    scaled = fit_series(*(factor * returns for returns in assorted), **variant)
    units = np.array([{"mu": factor, "omega": factor**2}.get(term, 1) for term in plain.terms])
    np.testing.assert_allclose(scaled.values / units, plain.values, rtol=1e-8, atol=1e-9)
    np.testing.assert_allclose(scaled.std_errors / units, plain.std_errors, rtol=1e-5)
    shift = plain.n_obs * np.log(factor)
    np.testing.assert_allclose(scaled.log_likelihood + shift, plain.log_likelihood, atol=1e-8)


def test_a_fit_owes_nothing_to_its_batch_or_thread(assorted, fit_series, variant):
    series = [*assorted, np.full(950, np.nan), np.zeros(300)]
    together = fit_series(*series, **variant)
    assert_identical(fit_series(*series[::-1], **variant).take(slice(None, None, -1)), together)
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda returns: fit_series(returns, **variant), series))
    for index, estimates in enumerate(alone):
        assert_identical(estimates, together.take(slice(index, index + 1)))


def test_no_feasible_neighbour_is_better(assorted, fit_series, textbook, variant):
    found = fit_series(*assorted, **variant)
    assert found.converged.all()
    bounds_met = set()
    for returns, values, best in zip(assorted, found.values, found.log_likelihood, strict=True):

        def slack(point, returns=returns):
            terms = dict(zip(found.terms, point, strict=True))
            alpha, gamma, beta = terms["alpha1"], terms.get("gamma1", 0), terms["beta1"]
            shape = terms.get("shape", 8)
            floor = terms["omega"] - 0.999999e-8 * returns.var()
            persistence = alpha + beta + gamma / 2
            return np.array(
                [alpha, alpha + gamma, beta, 1 - persistence, floor, shape - 2.05, 500 - shape]
            )

        room = slack(values)[:4]
        assert (slack(values) >= 0).all()
        assert ((room == 0) | (room > 1e-9)).all()
        bounds_met |= set(np.flatnonzero(room == 0))

        axes = np.eye(len(values))
        moves = [*axes, *(left - right for left in axes for right in axes if left @ right == 0)]
        for move in [*moves, *-axes]:
            neighbour = values + 1e-5 * move
            if (slack(neighbour) >= -1e-15).all():
                terms = dict(zip(found.terms, neighbour, strict=True))
                assert textbook.log_densities(terms, returns).sum() < best + 1e-9
    assert bounds_met == {0, 1, 2, 3}


def local_optimum(textbook, returns, alpha, beta, alpha_limit=1.0):
    def loss(point):
        terms = dict(zip(("omega", "alpha1", "beta1"), point, strict=True))
        return -textbook.log_densities(terms, returns).mean()

    result = optimize.minimize(
        loss,
        [(1 - alpha - beta) * returns.var(), alpha, beta],
        method="SLSQP",
        bounds=[(1e-8, None), (0, alpha_limit), (0, 1)],
        constraints={"type": "ineq", "fun": lambda point: 1 - point[1] - point[2]},
        tol=1e-13,
    )
    return -result.fun * len(returns)


def constant_variance(returns):
    return -len(returns) / 2 * (np.log(2 * np.pi * np.mean(returns**2)) + 1)


def with_outlier(textbook, seed):
    returns = textbook.simulate(seed, 600, omega=0.5, alpha=0.2, gamma=0, beta=0.3)
    returns[40] = 14
    return returns


def test_a_clear_reaction_to_shocks_beats_a_likelier_trend(textbook, fit_series):
    returns = with_outlier(textbook, 17)
    trend = local_optimum(textbook, returns, 0, 0.995, alpha_limit=0)
    proper = local_optimum(textbook, returns, 0.2, 0.3)
    assert constant_variance(returns) + 3 < proper < trend
    assert fit_series(returns, constant=False).log_likelihood[0] == pytest.approx(proper, abs=1e-5)


def test_a_faint_reaction_to_shocks_does_not(textbook, fit_series):
    returns = with_outlier(textbook, 4)
    trend = local_optimum(textbook, returns, 0, 0.995, alpha_limit=0)
    proper = local_optimum(textbook, returns, 0.2, 0.3)
    assert constant_variance(returns) + 0.5 < proper < constant_variance(returns) + 2.9 < trend
    found = fit_series(returns, constant=False)
    assert found.values[0, 1] == 0.0
    assert found.log_likelihood[0] == pytest.approx(trend, abs=1e-5)


def test_the_better_of_two_optima_wins(textbook, fit_series):
    returns = textbook.simulate(1, 800, omega=0.5, alpha=0.15, gamma=0, beta=0.3)
    returns *= np.exp(0.3 * np.sin(np.arange(800) / 60))
    usual = local_optimum(textbook, returns, 0.09, 0.87)
    best = max(local_optimum(textbook, returns, *start) for start in [(0.01, 0.985), (0.2, 0.1)])
    assert best > usual + 0.5
    assert fit_series(returns, constant=False).log_likelihood[0] == pytest.approx(best, abs=1e-5)


@pytest.mark.parametrize("constant", [True, False])
def test_degenerate_windows_are_not_converged(textbook, fit_series, variant, constant):
    sound = textbook.simulate(6, 500)
    position = np.arange(500)
    degenerate = [
        sound[:0],
        sound[:20],
        np.zeros(500),
        np.full(500, 0.1),
        np.where(position % 5 == 0, sound, 0),
        np.where(position < 350, sound, 0),  # frozen at the end: the likelihood has no maximum
        *(np.where(position == 250, wild, sound) for wild in (1e5, -1e200, np.inf, np.nan)),
    ]
    found = fit_series(sound, *degenerate, constant=constant, **variant)
    assert found.converged.tolist() == [True] + [False] * len(degenerate)
    for field in ("values", "std_errors", "robust_std_errors", "nyblom", "log_likelihood"):
        assert np.isnan(getattr(found, field)[1:]).all()


def test_no_windows(windows_of):
    windows = windows_of(np.ones(5)).take(slice(0))
    found = engine.fit(windows, constant=False, asymmetric=True, student=True)
    assert found.terms == ("omega", "alpha1", "gamma1", "beta1", "shape")
    assert found.values.shape == (0, 5)
    assert engine.residuals(found, windows).bounds.tolist() == [0]


def test_a_window_outside_its_values_is_refused(windows_of):
    windows = replace(windows_of(np.ones(50)), stop=np.array([51]))
    with pytest.raises(IndexError, match="outside"):
        engine.fit(windows, constant=True, asymmetric=False, student=False)
