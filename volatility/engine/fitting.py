"""Maximum-likelihood fits of many windows, each on its own."""

import math
from typing import Any

import numpy as np

from volatility.arrays import Estimates, Floats, Ints, Windows
from volatility.engine.compilation import Switch, entry
from volatility.engine.inference import infer, score_moments
from volatility.engine.parameters import (
    ALPHA,
    ALPHA_PLUS_GAMMA,
    BETA,
    MU,
    OMEGA,
    ON_BOUND,
    SIZE,
    TAIL,
    copy_point,
    face_of,
    shares_of,
)
from volatility.engine.recursion import Stretches
from volatility.engine.search import find_optimum
from volatility.engine.simd import VECTOR_BYTES, stack_matrix, stack_vector
from volatility.engine.standardise import centre_and_scale, cut_into_stretches
from volatility.engine.windows import plain_arrays

# The rows of one window's results. The last column holds the deviance and the joint statistic.
_POINT, _ERRORS, _ROBUST_ERRORS, _NYBLOM, _UNITS = range(5)
_CENTRE, _SCALE = range(2)


@entry
def _fit_windows(
    values: Floats,
    start: Ints,
    stop: Ints,
    singles: Stretches,
    doubles: Stretches,
    results: Floats,
    constant: bool,
    asymmetric: Switch,
    student: Switch,
) -> None:
    unused = (not constant) << MU | (student is None) << TAIL
    unused |= (asymmetric is None) << ALPHA_PLUS_GAMMA
    shares = stack_vector(SIZE)
    shares_of(unused, shares)
    for window in range(len(start)):
        returns, result = values[start[window] : stop[window]], results[window]
        count = len(returns)
        centre, scale, peak = centre_and_scale(returns, constant)
        if math.isnan(scale):
            continue
        cut_into_stretches(returns, centre, scale, singles)
        cut_into_stretches(returns, centre, scale, doubles)
        point, hessian = stack_vector(SIZE), stack_matrix(SIZE, SIZE)
        value = find_optimum(
            singles, doubles, count, peak, point, hessian, unused, asymmetric, student
        )
        if math.isnan(value):
            continue
        copy_point(point, result[_POINT])
        result[_POINT, SIZE] = value
        result[_UNITS, _CENTRE], result[_UNITS, _SCALE] = centre, scale
        products, drift = stack_matrix(SIZE, SIZE), stack_matrix(SIZE, SIZE)
        score_moments(doubles, count, point, products, drift, asymmetric, student)
        face = face_of(point, shares) | unused
        errors, robust_errors, nyblom = result[_ERRORS], result[_ROBUST_ERRORS], result[_NYBLOM]
        infer(hessian, products, drift, count, face, shares, errors, robust_errors, nyblom)


def _scratch(length: int, dtype: type[np.floating[Any]]) -> Stretches:
    """Room for a padded window, starting on a cache line so that no vector straddles two."""
    room = np.empty(length + 2 * VECTOR_BYTES, dtype)
    return room[-room.ctypes.data % VECTOR_BYTES // room.itemsize :]


def _report_gamma(point: Floats, asymmetric: bool) -> None:
    """Turn alpha1 + gamma1 into gamma1, so that an integrated fit's terms sum to exactly 1."""
    # Multiples of 2^-50, which add up without rounding.
    alpha, both = (point[:, ALPHA] + 4) - 4, (point[:, ALPHA_PLUS_GAMMA] + 4) - 4
    gamma = both - alpha if asymmetric else both
    integrated = alpha + gamma / 2 + point[:, BETA] > 1 - ON_BOUND
    gamma = np.where(integrated & (point[:, BETA] == 0), 2 - 2 * alpha, gamma)
    point[:, ALPHA], point[:, ALPHA_PLUS_GAMMA] = alpha, gamma
    point[integrated, BETA] = (1 - alpha - gamma / 2)[integrated]


def fit(windows: Windows, *, constant: bool, asymmetric: bool, student: bool) -> Estimates:
    """Fit GARCH(1,1) or GJR(1,1) to each window. One with no verified optimum is all NaN."""
    results = np.full((len(windows), _UNITS + 1, SIZE + 1), np.nan)
    longest = int(windows.lengths.max(initial=0))
    scratch = _scratch(longest, np.float32), _scratch(longest, np.float64)
    switches = (True if asymmetric else None, True if student else None)
    _fit_windows(*plain_arrays(windows), *scratch, results, bool(constant), *switches)

    centre, scale = results[:, _UNITS, _CENTRE], results[:, _UNITS, _SCALE]
    point = results[:, _POINT]
    presample = scale**2 * (1 + point[:, MU] ** 2)
    log_likelihood = -point[:, SIZE] / 2 - windows.lengths * np.log(scale)
    results[:, :_NYBLOM, MU] *= scale[:, None]
    results[:, :_NYBLOM, OMEGA] *= scale[:, None] ** 2
    point[:, MU] += centre
    point[:, TAIL] = 1 / point[:, TAIL]
    results[:, _ERRORS:_NYBLOM, TAIL] *= point[:, TAIL, None] ** 2
    _report_gamma(point, asymmetric)

    names = {"mu": MU, "omega": OMEGA, "alpha1": ALPHA, "gamma1": ALPHA_PLUS_GAMMA}
    names |= {"beta1": BETA, "shape": TAIL}
    optional = {"mu": constant, "gamma1": asymmetric, "shape": student}
    terms = tuple(term for term in names if optional.get(term, True))
    columns = [names[term] for term in terms]
    return Estimates(
        terms=terms,
        values=point.take(columns, axis=1),
        std_errors=results[:, _ERRORS].take(columns, axis=1),
        robust_std_errors=results[:, _ROBUST_ERRORS].take(columns, axis=1),
        nyblom=results[:, _NYBLOM].take([*columns, SIZE], axis=1),
        log_likelihood=log_likelihood,
        n_obs=windows.lengths,
        presample=presample,
        converged=np.isfinite(log_likelihood),
        by_arch=np.zeros(len(windows), np.bool_),
    )
