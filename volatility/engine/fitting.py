"""First-order fits of many windows, each on its own."""

import math

import numpy as np

from volatility.arrays import Estimates, Flags, Floats, Ints, Windows
from volatility.engine.compilation import Switch, entry
from volatility.engine.exploration import CANDIDATE_SIZE, MOST_STARTS, explore
from volatility.engine.inference import ERRORS, NYBLOM, ROBUST_ERRORS, Terms, infer
from volatility.engine.likelihood import deviance
from volatility.engine.newton import SHARE
from volatility.engine.parameters import (
    ALPHA,
    ALPHA_PLUS_GAMMA,
    BETA,
    MU,
    OMEGA,
    SIZE,
    TAIL,
    bounds_of,
    round_persistence,
)
from volatility.engine.recursion import Stretches
from volatility.engine.scores import score_moments
from volatility.engine.search import DEGENERATE, chooser
from volatility.engine.simd import stack_matrix
from volatility.engine.standardise import centre_and_scale, cut_into_stretches
from volatility.engine.windows import aligned_zeros, plain_arrays

# The rows of one window's results, after those of inference.
_POINT, _SUMMARY = NYBLOM + 1, NYBLOM + 2
_DEVIANCE, _CENTRE, _SCALE = range(3)
_PADDING = 16

_choose = chooser(deviance)


@entry
def _fit_windows(
    values: Floats,
    start: Ints,
    stop: Ints,
    singles: Stretches,
    doubles: Stretches,
    results: Floats,
    bounds: Floats,
    terms: Terms,
    constant: bool,
    asymmetric: Switch,
    student: Switch,
) -> None:
    for window in range(len(start)):
        returns, result = values[start[window] : stop[window]], results[window]
        count = len(returns)
        centre, scale, peak = centre_and_scale(returns, constant)
        if math.isnan(scale):
            result[_SUMMARY, _DEVIANCE] = DEGENERATE
            continue
        cut_into_stretches(returns, centre, scale, singles)
        cut_into_stretches(returns, centre, scale, doubles)
        room, hessian = stack_matrix(MOST_STARTS, CANDIDATE_SIZE), stack_matrix(SIZE, SIZE)
        found = explore(singles, count, peak, bounds, room, asymmetric, student)
        point, problem = result[_POINT], (count, doubles, asymmetric, student)
        value = _choose(SIZE, bounds, OMEGA, problem, room[:found], point, hessian)[0]
        result[_SUMMARY, _DEVIANCE] = value
        if math.isfinite(value):
            result[_SUMMARY, _CENTRE], result[_SUMMARY, _SCALE] = centre, scale
            products, drift = stack_matrix(SIZE, SIZE), stack_matrix(SIZE, SIZE)
            score_moments(doubles, count, point, products, drift, asymmetric, student)
            infer(SIZE, bounds, point, count, (hessian, products, drift), terms, result)


def fit(windows: Windows, *, constant: bool, asymmetric: bool, student: bool) -> Estimates:
    """Fit GARCH(1,1) or GJR(1,1) to each window. One with no verified optimum is all NaN."""
    return fit_first_order(windows, constant, asymmetric, student)[0]


def fit_first_order(
    windows: Windows, constant: bool, asymmetric: bool, student: bool
) -> tuple[Estimates, Flags]:
    """The fits, and which windows are degenerate."""
    results = np.full((len(windows), _SUMMARY + 1, SIZE + 1), np.nan)
    room = int(windows.lengths.max(initial=0)) + _PADDING
    singles, doubles = aligned_zeros(room, np.float32), aligned_zeros(room, np.float64)
    bounds, jacobian = bounds_of(constant, asymmetric, student), np.eye(SIZE)
    jacobian[ALPHA_PLUS_GAMMA, ALPHA] = -1.0 if asymmetric else 0.0  # the term is gamma1
    to_terms = jacobian, np.linalg.inv(jacobian).T.copy()
    switches = (True if asymmetric else None, True if student else None)
    _fit_windows(
        *plain_arrays(windows),
        singles,
        doubles,
        results,
        bounds,
        to_terms,
        bool(constant),
        *switches,
    )

    value, centre, scale = results[:, _SUMMARY, : _SCALE + 1].T
    converged, point = np.isfinite(value), results[:, _POINT, :SIZE]
    point[~converged] = np.nan
    presample = scale**2 * (1 + point[:, MU] ** 2)
    log_likelihood = -value / 2 - windows.lengths * np.log(scale)
    for scaled in (point, results[:, ERRORS], results[:, ROBUST_ERRORS]):
        scaled[:, MU] *= scale
        scaled[:, OMEGA] *= scale**2
    point[:, MU] += centre
    point[:, TAIL] = 1 / point[:, TAIL]
    results[:, :NYBLOM, TAIL] *= point[:, TAIL, None] ** 2
    round_persistence(point, bounds[SHARE])
    point[:, ALPHA_PLUS_GAMMA] -= point[:, ALPHA]

    names = {"mu": MU, "omega": OMEGA, "alpha1": ALPHA, "gamma1": ALPHA_PLUS_GAMMA}
    names |= {"beta1": BETA, "shape": TAIL}
    optional = {"mu": constant, "gamma1": asymmetric, "shape": student}
    terms = tuple(term for term in names if optional.get(term, True))
    columns = [names[term] for term in terms]
    estimates = Estimates(
        terms=terms,
        values=point.take(columns, axis=1),
        std_errors=results[:, ERRORS].take(columns, axis=1),
        robust_std_errors=results[:, ROBUST_ERRORS].take(columns, axis=1),
        nyblom=results[:, NYBLOM].take([*columns, SIZE], axis=1),
        log_likelihood=log_likelihood,
        n_obs=windows.lengths,
        presample=presample,
        converged=converged,
        by_arch=np.zeros(len(windows), np.bool_),
    )
    return estimates, value == DEGENERATE
