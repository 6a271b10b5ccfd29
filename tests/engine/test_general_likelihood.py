"""The general likelihood against arch's, and its derivatives against finite differences."""

from string import digits

import numba
import numpy as np
import pytest
from arch import arch_model
from scipy import signal

from schemas.settings.model import Model
from volatility.engine import simd
from volatility.engine.elementary import exponential, logarithm
from volatility.engine.general.fitting import prepare, to_points
from volatility.engine.general.layout import COLUMNS, TARGET
from volatility.engine.general.likelihood import deviance
from volatility.engine.general.recursion import recurse
from volatility.engine.general.rows import in_order, row_lengths, scratch_rows
from volatility.engine.general.variance import SHARP
from volatility.engine.windows import read_only
from volatility.models.specification import bounds_of, layout_of
from volatility.models.terms import TermValues

MODELS = [
    {"variance": "constant", "constant": False, "distribution": "t"},
    {"arch_lags": 20, "garch_lags": 0},
    {"arch_lags": 2, "garch_lags": 5, "ar": 2, "distribution": "ged"},
    {"variance": "gjr", "arch_lags": 2, "ar": 1, "ma": 1, "distribution": "skewt"},
    {"variance": "egarch", "distribution": "t"},
    {"variance": "egarch", "arch_lags": 3, "garch_lags": 2, "ma": 3, "distribution": "ged"},
    {"variance": "egarch", "arch_lags": 19, "garch_lags": 0},
    {"variance": "aparch", "constant": False, "garch_lags": 0},
    {"variance": "aparch", "arch_lags": 2, "ar": 3, "ma": 2, "d": 1, "distribution": "skewt"},
]


class Problem:
    """A window in standard units, and terms that are not its optimum."""

    def __init__(self, model, returns):
        self.layout = layout = layout_of(model)
        usual = {"alpha": 0.1 / model.arch_lags, "beta": 0.8 / max(model.garch_lags, 1)}
        usual |= {"gamma": 0.03, "delta": 1.4, "skew": -0.2}
        usual |= {"shape": 1.5 if model.distribution == "ged" else 6}
        self.terms = np.array([usual.get(term.rstrip(digits), 0.1) for term in model.terms])
        self.terms *= np.random.default_rng(0).uniform(0.9, 1.1, layout.size)
        self.count = len(returns) - model.held_back
        points, lengths = self.terms[None].copy(), row_lengths(np.array([self.count]))
        self.work = scratch_rows(layout.rows, lengths)[:, : lengths[0]]
        series = (read_only(array, float) for array in (returns, np.empty((len(returns), 0))))
        prepare(self.work, layout, *series, np.empty((2, layout.size + 1)), points)
        to_points(layout, bounds_of(model), points)
        self.point = points[0]

    def at(self, point, width):
        gradient, size = np.zeros(self.layout.size), self.layout.weights
        hessian, jacobian = np.zeros((2, size, size))
        problem = self.count, self.work, self.layout, jacobian, width, np.inf
        value = deviance(point, gradient, hessian, *problem)
        return value, gradient, hessian[: len(point), : len(point)]


@pytest.mark.parametrize("settings", MODELS)
@pytest.mark.parametrize("sessions", [90, 403, 2519])  # EGARCH takes from eight sweeps to two
def test_the_deviance_is_archs(settings, sessions, textbook):
    model = Model(**settings)
    problem = Problem(model, textbook.simulate(1, sessions))
    layout, table = problem.layout, in_order(problem.work, problem.count)
    errors = table[TARGET] - problem.terms[: layout.columns] @ table[COLUMNS:][: layout.columns]
    ma = TermValues(model.terms, problem.terms).lags("ma")
    shocks = signal.lfilter([1], [1, *ma], errors)
    theirs = arch_model(
        shocks,
        mean="Zero",
        vol={"gjr": "GARCH"}.get(model.variance, model.variance),
        p=model.arch_lags,
        o=model.arch_lags * ("gamma1" in model.terms),
        q=model.garch_lags,
        dist=model.distribution,
    )
    process, variances = theirs.volatility, np.empty(len(shocks))
    of_variance, shape = np.split(problem.terms[layout.omega :], [process.num_params])
    before = process.backcast_transform(np.mean(shocks**2))
    process.compute_variance(
        of_variance, shocks, variances, before, process.variance_bounds(shocks)
    )
    expected = -2 * theirs.distribution.loglikelihood(shape, shocks, variances)
    assert problem.at(problem.point, SHARP)[0] == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("settings", MODELS)
def test_derivatives_away_from_the_optimum(settings, textbook):
    problem = Problem(Model(**settings), textbook.simulate(1, 403))
    _, gradient, hessian = problem.at(problem.point, 0.05)
    slopes, bends = (
        textbook.differences(lambda at, part=part: problem.at(at, 0.05)[part], problem.point, 1e-6)
        for part in (0, 1)
    )
    assert gradient == pytest.approx(slopes, rel=1e-6, abs=1e-5)
    assert hessian == pytest.approx(bends, rel=1e-5, abs=1e-4)


@pytest.mark.parametrize("settings", MODELS)
def test_a_held_mean_leaves_the_other_derivatives_as_they_are(settings, textbook):
    problem = Problem(Model(**settings), textbook.simulate(1, 403))
    value, gradient, hessian = problem.at(problem.point, 0.05)
    problem.layout = layout_of(Model(**settings), held_mean=True)
    held, rest = problem.at(problem.point, 0.05), slice(problem.layout.omega, None)
    assert held[0] == value
    assert held[1][rest] == pytest.approx(gradient[rest], rel=1e-10)
    assert held[2][rest, rest] == pytest.approx(hessian[rest, rest], rel=1e-10)


@pytest.mark.parametrize("varies", [0, 1])
@pytest.mark.parametrize(("lags", "sessions"), [(1, 40), (2, 700), (20, 40), (20, 333)])
def test_a_recursion_in_stretches_solves_its_banded_system(lags, sessions, varies):
    random, (length,) = np.random.default_rng(lags), row_lengths(np.array([sessions]))
    links = random.dirichlet(np.ones(lags), length if varies else 1).T + np.zeros(length)
    system = np.eye(length) - sum(np.diag(links[k, : -k - 1], -k - 1) for k in range(lags))
    inputs, places = random.standard_normal((5, length)), in_order(np.arange(length), length)
    for direction, matrix in ((1, system), (-1, system.T)):
        work = scratch_rows(COLUMNS + 5 + lags, np.array([length]))[:, :length]
        work[COLUMNS:, places] = np.vstack((inputs, links))
        run_recursion(work, COLUMNS, 5, (COLUMNS + 5, lags, varies), direction)
        expected = np.linalg.solve(matrix, inputs.T).T
        assert in_order(work[COLUMNS:][:5], length) == pytest.approx(expected, abs=1e-11)


@numba.njit
def run_recursion(work, first, rows, feedback, direction):
    recurse(work, first, rows, feedback, direction)


def test_the_vector_functions_are_numpys():
    @numba.njit
    def apply(values, logs, powers):
        for at in range(0, len(values), 8):
            simd.store(powers, at, exponential(simd.load(values, at)))
            simd.store(logs, at, logarithm(simd.load(powers, at)))

    values = np.linspace(-150, 150, 4000)
    logs, powers = np.empty((2, len(values)))
    apply(values, logs, powers)
    assert powers == pytest.approx(np.exp(values), rel=1e-14, abs=0)
    assert logs == pytest.approx(values, abs=1e-13)
