"""Derivatives, standard errors and Nyblom's statistics against finite differences."""

import numba
import numpy as np
import pytest

from volatility.engine.likelihood import deviance
from volatility.engine.standardise import cut_into_stretches


@numba.njit
def evaluate(returns, point, asymmetric, student):
    data, gradient, hessian = np.zeros(len(returns) + 16), np.zeros(6), np.zeros((6, 6))
    cut_into_stretches(returns, 0.0, 1.0, data)
    value = deviance(point, gradient, hessian, len(returns), data, asymmetric, student)
    return value, gradient, hessian


@pytest.mark.parametrize(("count", "beta"), [(33, 0.8), (500, 0.0), (1001, 0.3), (2003, 0.9)])
def test_derivatives_away_from_the_optimum(textbook, variant, count, beta):
    returns = textbook.simulate(1, count)
    returns = (returns - returns.mean()) / returns.std()
    point = np.array([0.21, 0.3, beta, 0.04, 0.11, 1 / 5])
    used = np.array([True] * 4 + [variant["asymmetric"], variant["student"]])

    def plain(free):
        moved = point.copy()
        moved[used] = free
        mu, omega, beta, rise, fall, tail = moved
        terms = {"mu": mu, "omega": omega, "alpha1": rise, "beta1": beta}
        terms |= {"gamma1": fall - rise} if variant["asymmetric"] else {}
        terms |= {"shape": 1 / tail} if variant["student"] else {}
        return -2 * textbook.log_densities(terms, returns).sum()

    def plain_gradient(free):
        return textbook.differences(plain, free)

    switches = (variant["asymmetric"] or None, variant["student"] or None)
    value, gradient, hessian = evaluate(returns, point, *switches)
    assert value == pytest.approx(plain(point[used]), rel=1e-13)
    assert gradient[used] == pytest.approx(plain_gradient(point[used]), rel=1e-7)
    expected = textbook.differences(plain_gradient, point[used])
    assert hessian[used][:, used] == pytest.approx(expected, rel=1e-5, abs=1e-6 * count)


def inference(textbook, terms, returns, directions):
    """Both kinds of error, and Nyblom's statistics, for a model free only along `directions`."""
    names, optimum = list(terms), np.array(list(terms.values()))

    def densities(move):
        moved = dict(zip(names, optimum + move @ directions, strict=True))
        return textbook.log_densities(moved, returns)

    origin = np.zeros(len(directions))
    scores = textbook.differences(densities, origin)
    hessian = textbook.differences(lambda at: textbook.differences(densities, at).sum(0), origin)
    inverse, products = np.linalg.inv(-hessian), scores.T @ scores
    drift = scores.cumsum(0).T @ scores.cumsum(0) / len(returns)
    return {
        "newton_step": inverse @ scores.sum(0),
        "errors": np.sqrt(np.diag(directions.T @ inverse @ directions)),
        "robust": np.sqrt(np.diag(directions.T @ inverse @ products @ inverse @ directions)),
        "nyblom": np.diag(drift) / np.diag(products),
        "joint": np.trace(np.linalg.solve(products, drift)),
    }


@pytest.mark.parametrize("constant", [True, False])
def test_inference_at_an_interior_optimum(textbook, fit_series, variant, constant):
    returns = 1.7 * textbook.simulate(2, 1501)
    found = fit_series(returns, constant=constant, **variant)
    terms = dict(zip(found.terms, found.values[0], strict=True))
    steps = np.diag([30.0 if term == "shape" else 1.0 for term in terms])
    expected = inference(textbook, terms, returns, steps)
    assert np.abs(expected["newton_step"]).max() < 1e-8
    assert found.log_likelihood[0] == pytest.approx(
        textbook.log_densities(terms, returns).sum(), abs=1e-8
    )
    assert found.presample[0] == pytest.approx(np.mean((returns - terms.get("mu", 0)) ** 2))
    assert found.std_errors[0] == pytest.approx(expected["errors"], rel=1e-4)
    assert found.robust_std_errors[0] == pytest.approx(expected["robust"], rel=1e-4)
    assert found.nyblom[0] == pytest.approx([*expected["nyblom"], expected["joint"]], rel=1e-6)


def test_an_integrated_fit_has_the_errors_of_igarch(textbook, fit_series):
    returns = textbook.simulate(3, 1000) * np.exp(np.linspace(0, 3, 1000))
    found = fit_series(returns)
    terms = dict(zip(found.terms, found.values[0], strict=True))
    assert terms["alpha1"] + terms["beta1"] == 1.0
    directions = np.array([[1.0, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, -1]])
    expected = inference(textbook, terms, returns, directions)
    assert np.abs(expected["newton_step"]).max() < 1e-8
    assert found.std_errors[0] == pytest.approx(expected["errors"], rel=1e-4)
    assert found.robust_std_errors[0] == pytest.approx(expected["robust"], rel=1e-4)
    nyblom = [*expected["nyblom"][:2], np.nan, np.nan, expected["joint"]]
    assert found.nyblom[0] == pytest.approx(nyblom, rel=1e-6, nan_ok=True)


def test_a_term_at_its_bound_has_no_error(textbook, fit_series):
    returns = textbook.simulate(4, 2000, alpha=-0.02, gamma=0.25, omega=0.1, beta=0.8)
    found = fit_series(returns, asymmetric=True)
    terms = dict(zip(found.terms, found.values[0], strict=True))
    assert terms["alpha1"] == 0.0
    expected = inference(textbook, terms, returns, np.delete(np.eye(5), 2, axis=0))
    expected["errors"][2] = expected["robust"][2] = np.nan
    assert found.std_errors[0] == pytest.approx(expected["errors"], rel=1e-4, nan_ok=True)
    assert found.robust_std_errors[0] == pytest.approx(expected["robust"], rel=1e-4, nan_ok=True)
    nyblom = [*np.insert(expected["nyblom"], 2, np.nan), expected["joint"]]
    assert found.nyblom[0] == pytest.approx(nyblom, rel=1e-6, nan_ok=True)
