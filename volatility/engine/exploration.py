"""Rough descents for the first-order models, in single precision and coordinates for long steps.

The variance is a level plus a share of a moving average of squared shocks, whose memory is
-log(1 - beta). So OMEGA and the shocks' weights are divided by 1 - beta here, and BETA holds the
memory. The likelihood is far nearer to a quadratic in these, and the bounds keep their form: the
persistence is at most 1 when the shares are.
"""

import math

import numpy as np

from volatility.arrays import Floats
from volatility.engine.compilation import Switch, inlined, inner
from volatility.engine.likelihood import deviance
from volatility.engine.newton import BOUND_ROWS, SHARE, copy_point, newton_step
from volatility.engine.parameters import (
    ALPHA,
    ALPHA_PLUS_GAMMA,
    BETA,
    FIRST_TAIL,
    LEAST_OMEGA,
    MU,
    OMEGA,
    SIZE,
    TAIL,
)
from volatility.engine.recursion import Stretches
from volatility.engine.search import DOMINANT, WEAK_MEMORY, reacts
from volatility.engine.simd import stack_matrix, stack_vector

# A candidate is a point followed by these.
DEVIANCE, MEMORY, CANDIDATE_SIZE = SIZE, SIZE + 1, SIZE + 2

# The shocks' share of 1 - beta1, beta1, and for GJR how far that share tilts towards falls. Every
# window gets a usual, a long and a short memory. The rest follow where those are unclear.
_FIRST = [(0.7, 0.87, 0.3), (0.8, 0.985, 0.6), (0.25, 0.25, 0.0)]
_WIDER = [(0.1, 0.7, 0.0), (0.4, 0.997, 0.0), (0.6, 0.0, 0.0), (0.95, 0.993, 0.0)]
_WIDER += [(0.7, 0.95, 0.0), (0.95, 0.5, 0.0)]
_LOPSIDED = [(0.7, 0.96, 1.0), (0.7, 0.96, -1.0), (0.8, 0.2, 0.8)]
_STARTS = np.array(_FIRST + _WIDER + _LOPSIDED)
_ALWAYS, _SYMMETRIC, MOST_STARTS = len(_FIRST), len(_FIRST + _WIDER), len(_STARTS)

_TOLERANCE = 1e-2  # of deviance
_NOISE = 1e-6  # of deviance, for each return
_MAX_PASSES = 30
_MAX_MEMORY_STEP = 1.0


@inlined
def _to_point(place: Floats, point: Floats) -> None:
    forgetting = math.exp(-place[BETA])
    point[MU], point[BETA], point[TAIL] = place[MU], 1 - forgetting, place[TAIL]
    point[OMEGA] = max(forgetting * place[OMEGA], LEAST_OMEGA)
    point[ALPHA] = forgetting * place[ALPHA]
    point[ALPHA_PLUS_GAMMA] = forgetting * place[ALPHA_PLUS_GAMMA]


@inlined
def _pull_back(point: Floats, slopes: Floats) -> None:
    """Turn derivatives by the point's coordinates into derivatives by the place's."""
    forgetting = 1 - point[BETA]
    slopes[BETA] *= forgetting
    for i in (OMEGA, ALPHA, ALPHA_PLUS_GAMMA):
        slopes[BETA] -= point[i] * slopes[i]
        slopes[i] *= forgetting


@inner
def _step(
    place: Floats, point: Floats, gradient: Floats, hessian: Floats, bounds: Floats, target: Floats
) -> tuple[float, bool]:
    """`newton_step` from a place, given the derivatives at its point, which it overwrites."""
    model = stack_matrix(SIZE, SIZE)
    _pull_back(point, gradient)
    for i in range(SIZE):
        _pull_back(point, hessian[i])
        for j in range(SIZE):
            model[j, i] = hessian[i, j]
    for i in range(SIZE):
        _pull_back(point, model[i])
    model[BETA, BETA] -= gradient[BETA]
    for i in (OMEGA, ALPHA, ALPHA_PLUS_GAMMA):
        model[i, BETA] -= gradient[i]
        model[BETA, i] -= gradient[i]
    # The level falls by Newton steps in its logarithm: plain ones overshoot to the floor.
    model[OMEGA, OMEGA] += max(gradient[OMEGA], 0.0) / place[OMEGA]

    gain, convex = newton_step(SIZE, bounds, place, gradient, model, target)
    memory_step = abs(target[BETA] - place[BETA])
    if memory_step > _MAX_MEMORY_STEP:
        for i in range(SIZE):
            target[i] = place[i] + (target[i] - place[i]) * (_MAX_MEMORY_STEP / memory_step)
    if target[OMEGA] < place[OMEGA]:
        target[OMEGA] = place[OMEGA] * math.exp(target[OMEGA] / place[OMEGA] - 1)
    return gain, convex


@inner
def _descend(
    data: Stretches,
    count: int,
    start: Floats,
    known: Floats,
    wary: bool,
    candidate: Floats,
    bounds: Floats,
    asymmetric: Switch,
    student: Switch,
) -> tuple[bool, float]:
    """Descend from a start that has the window's own variance, and fill `candidate`.

    The descent is given up once it heads for a `known` candidate that is better; a `wary` one
    needs more evidence of that. Returns whether it found something new, and the start's deviance.
    """
    place, target = stack_vector(SIZE), stack_vector(SIZE)
    gradient, hessian = stack_vector(SIZE), stack_matrix(SIZE, SIZE)
    share, beta, tilt = start[0], start[1], start[2]
    target[OMEGA], target[BETA], target[TAIL] = 1 - share, -math.log(1 - beta), FIRST_TAIL
    target[ALPHA] = share
    if asymmetric is not None:
        target[ALPHA], target[ALPHA_PLUS_GAMMA] = share * (1 - tilt), share * (1 + tilt)
    value = opening = math.inf
    for passes in range(_MAX_PASSES):
        _to_point(target, candidate)
        reached = deviance(candidate, gradient, hessian, count, data, asymmetric, student)
        if not reached < value + _NOISE * count:
            for i in range(SIZE):
                target[i] = place[i] + 0.3 * (target[i] - place[i])
            continue
        value = reached
        opening = opening if passes else value
        copy_point(SIZE, target, place)
        gain, convex = _step(place, candidate, gradient, hessian, bounds, target)
        if (convex and passes > 0) or not wary:
            for other in range(len(known)):
                near = abs(target[BETA] - known[other, MEMORY]) < (0.2 if wary else 0.5)
                if near and value > known[other, DEVIANCE] - _TOLERANCE:
                    return False, opening
        if gain < _TOLERANCE:
            copy_point(SIZE, target, place)
            value -= gain
            break
    _to_point(place, candidate)
    candidate[DEVIANCE], candidate[MEMORY] = value, place[BETA]
    return value < math.inf, opening


@inner
def explore(
    data: Stretches,
    count: int,
    peak: float,
    bounds: Floats,
    room: Floats,
    asymmetric: Switch,
    student: Switch,
) -> int:
    """Fill `room` with candidates, and count them.

    `peak` is the largest return's share of the sum of squares.
    """
    places = stack_matrix(BOUND_ROWS, SIZE)
    for row in range(BOUND_ROWS):
        copy_point(SIZE, bounds[row], places[row])
    places[SHARE, BETA] = 0.0
    found, opening = np.intp(0), math.inf
    for index in range(_SYMMETRIC if asymmetric is None else MOST_STARTS):
        if index == _ALWAYS and found == 1 and peak < DOMINANT:
            inside = reacts(SIZE, bounds, room[0]) and room[0, BETA] > 0
            if inside and opening > room[0, DEVIANCE] + WEAK_MEMORY:
                break
        start, known, wary = _STARTS[index], room[:found], index >= _ALWAYS
        new, opening = _descend(
            data, count, start, known, wary, room[found], places, asymmetric, student
        )
        found += new
    return int(found)
