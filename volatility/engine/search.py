"""From several starts to one verified optimum.

Starts are explored in single precision, at twice the speed. Only a candidate that could win is
polished, and verified, in double precision.
"""

import math

import numpy as np

from volatility.arrays import Floats
from volatility.engine.compilation import Switch, inlined, inner
from volatility.engine.exploration import DEVIANCE, MEMORY, explore
from volatility.engine.likelihood import deviance
from volatility.engine.newton import newton_step
from volatility.engine.parameters import (
    ALPHA,
    ALPHA_PLUS_GAMMA,
    BETA,
    LOWER,
    OMEGA,
    SIZE,
    TAIL,
    copy_point,
    shares_of,
)
from volatility.engine.recursion import Stretches
from volatility.engine.simd import stack_matrix, stack_vector

# The shocks' share of 1 - beta1, beta1, and for GJR how far that share tilts towards falls. Every
# window gets a usual, a long and a short memory. The rest follow where those are unclear.
_FIRST = [(0.7, 0.87, 0.3), (0.8, 0.985, 0.6), (0.25, 0.25, 0.0)]
_WIDER = [(0.1, 0.7, 0.0), (0.4, 0.997, 0.0), (0.6, 0.0, 0.0), (0.95, 0.993, 0.0)]
_WIDER += [(0.7, 0.95, 0.0), (0.95, 0.5, 0.0)]
_LOPSIDED = [(0.7, 0.96, 1.0), (0.7, 0.96, -1.0), (0.8, 0.2, 0.8)]
_STARTS = np.array(_FIRST + _WIDER + _LOPSIDED)
_ALWAYS, _SYMMETRIC, _MOST = len(_FIRST), len(_FIRST + _WIDER), len(_STARTS)
_DOMINANT = 0.1  # a return with this share of the sum of squares tends to make several optima
_COLUMNS = MEMORY + 1

# In units of deviance.
_WEAK_MEMORY = 20.0  # a short-memory start this near the optimum means a flat likelihood
_ROUGH_ERROR = 0.05  # how much better than its rough value a candidate may turn out
_CLEARLY_BETTER = 5.99  # the 5% point of chi-squared with two degrees of freedom
_TOLERANCE = 1e-10
_NOISE = 1e-13  # for each return
_COLLAPSE = 0.1  # what the floor of omega may cost

_LAST_STEP = 1e-6  # Newton's method squares the error, so this leaves about 1e-12
_MAX_PASSES = 100


@inner
def polish(
    data: Stretches,
    count: int,
    point: Floats,
    hessian: Floats,
    unused: int,
    asymmetric: Switch,
    student: Switch,
) -> tuple[float, bool]:
    """Take Newton steps from `point`. Returns the deviance, and whether the optimum is verified."""
    gradient, target, shares = stack_vector(SIZE), stack_vector(SIZE), stack_vector(SIZE)
    shares_of(unused, shares)
    copy_point(point, target)
    value = math.inf
    for _ in range(_MAX_PASSES):
        reached = deviance(data, count, target, gradient, hessian, asymmetric, student)
        if not reached < value + _NOISE * count:
            for i in range(SIZE):
                target[i] = point[i] + 0.3 * (target[i] - point[i])
            continue
        value = reached
        copy_point(target, point)
        gain = newton_step(point, gradient, hessian, unused, shares, target)[0]
        settled = gain < _TOLERANCE
        for i in range(SIZE):
            settled &= abs(target[i] - point[i]) < _LAST_STEP
        if settled:
            copy_point(target, point)
            # Where the variance collapses on a run of equal returns, only the floor stops the
            # likelihood from growing without end: there is no optimum.
            return value - gain, gradient[OMEGA] * LOWER[OMEGA] < _COLLAPSE
    return value, False


@inlined
def _reacts(point: Floats) -> bool:
    return bool(point[ALPHA] > 0 or point[ALPHA_PLUS_GAMMA] > 0)


@inner
def _best(candidates: Floats, reacting: bool) -> int:
    """The candidate of least deviance, among those that react to shocks or among all; or -1."""
    best, least = -1, math.inf
    for index in range(len(candidates)):
        if candidates[index, DEVIANCE] < least and (_reacts(candidates[index]) or not reacting):
            best, least = index, candidates[index, DEVIANCE]
    return best


@inner
def _constant_variance(
    data: Stretches, count: int, unused: int, asymmetric: Switch, student: Switch
) -> float:
    """The deviance of the best fit with no dynamics."""
    point, hessian = stack_vector(SIZE), stack_matrix(SIZE, SIZE)
    point[OMEGA], point[TAIL] = 1.0, 1 / 6
    unused |= 1 << BETA | 1 << ALPHA | 1 << ALPHA_PLUS_GAMMA
    return polish(data, count, point, hessian, unused, asymmetric, student)[0]


@inner
def find_optimum(
    singles: Stretches,
    doubles: Stretches,
    count: int,
    peak: float,
    point: Floats,
    hessian: Floats,
    unused: int,
    asymmetric: Switch,
    student: Switch,
) -> float:
    """Set `point` and `hessian` to the chosen optimum. Returns its deviance, or NaN for none.

    `peak` is the largest return's share of the sum of squares.
    """
    room = stack_matrix(_MOST, _COLUMNS)
    found, opening = np.intp(0), math.inf
    for index in range(_SYMMETRIC if asymmetric is None else _MOST):
        if index == _ALWAYS and found == 1 and peak < _DOMINANT:
            inside = _reacts(room[0]) and room[0, BETA] > 0
            if inside and opening > room[0, DEVIANCE] + _WEAK_MEMORY:
                break
        start, known, wary = _STARTS[index], room[:found], index >= _ALWAYS
        new, opening = explore(
            singles, count, start, known, wary, room[found], unused, asymmetric, student
        )
        found += new
    candidates = room[:found]
    for index in range(found):
        candidates[index, DEVIANCE] -= _ROUGH_ERROR

    # Polish the leader until the leader is the one polished last.
    polished, verified, baseline = -1, False, math.nan
    for _ in range(2 * _MOST + 1):
        leader, reacting = _best(candidates, False), _best(candidates, True)
        if reacting not in (leader, -1):
            if math.isnan(baseline):
                baseline = _constant_variance(doubles, count, unused, asymmetric, student)
            if candidates[reacting, DEVIANCE] < baseline - _CLEARLY_BETTER:
                leader = reacting
        if leader == polished:
            if not verified:
                break
            copy_point(candidates[leader], point)
            return float(candidates[leader, DEVIANCE])
        if leader < 0:
            break
        polished = leader
        candidates[leader, DEVIANCE], verified = polish(
            doubles, count, candidates[leader], hessian, unused, asymmetric, student
        )
    return math.nan
