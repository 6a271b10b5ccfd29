"""Rough descent from one start, in single precision and in coordinates that suit long steps.

The variance is a level plus a share of a moving average of squared shocks, whose memory is
-log(1 - beta). So OMEGA and the shocks' weights are divided by 1 - beta here, and BETA holds the
memory. The likelihood is far nearer to a quadratic in these, and the bounds keep their form: the
persistence is at most 1 when the shares are.
"""

import math

from volatility.arrays import Floats
from volatility.engine.compilation import Switch, inlined, inner
from volatility.engine.likelihood import deviance
from volatility.engine.newton import newton_step
from volatility.engine.parameters import (
    ALPHA,
    ALPHA_PLUS_GAMMA,
    BETA,
    LOWER,
    MU,
    OMEGA,
    SIZE,
    TAIL,
    copy_point,
    shares_of,
)
from volatility.engine.recursion import Stretches
from volatility.engine.simd import stack_matrix, stack_vector

# A candidate is a point followed by these.
DEVIANCE, MEMORY = SIZE, SIZE + 1

_TOLERANCE = 1e-2  # of deviance
_NOISE = 1e-6  # of deviance, for each return
_MAX_PASSES = 30
_MAX_MEMORY_STEP = 1.0
_FIRST_TAIL = 1 / 6


@inlined
def _to_point(place: Floats, point: Floats) -> None:
    forgetting = math.exp(-place[BETA])
    point[MU], point[BETA], point[TAIL] = place[MU], 1 - forgetting, place[TAIL]
    point[OMEGA] = max(forgetting * place[OMEGA], LOWER[OMEGA])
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
    place: Floats, point: Floats, gradient: Floats, hessian: Floats, unused: int, target: Floats
) -> tuple[float, bool]:
    """`newton_step` from a place, given the derivatives at its point, which it overwrites."""
    model, shares = stack_matrix(SIZE, SIZE), stack_vector(SIZE)
    shares_of(unused, shares)
    shares[BETA] = 0.0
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

    gain, convex = newton_step(place, gradient, model, unused, shares, target)
    memory_step = abs(target[BETA] - place[BETA])
    if memory_step > _MAX_MEMORY_STEP:
        for i in range(SIZE):
            target[i] = place[i] + (target[i] - place[i]) * (_MAX_MEMORY_STEP / memory_step)
    if target[OMEGA] < place[OMEGA]:
        target[OMEGA] = place[OMEGA] * math.exp(target[OMEGA] / place[OMEGA] - 1)
    return gain, convex


@inner
def explore(
    data: Stretches,
    count: int,
    start: Floats,
    known: Floats,
    wary: bool,
    candidate: Floats,
    unused: int,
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
    target[OMEGA], target[BETA], target[TAIL] = 1 - share, -math.log(1 - beta), _FIRST_TAIL
    target[ALPHA] = share
    if asymmetric is not None:
        target[ALPHA], target[ALPHA_PLUS_GAMMA] = share * (1 - tilt), share * (1 + tilt)
    value = opening = math.inf
    for passes in range(_MAX_PASSES):
        _to_point(target, candidate)
        reached = deviance(data, count, candidate, gradient, hessian, asymmetric, student)
        if not reached < value + _NOISE * count:
            for i in range(SIZE):
                target[i] = place[i] + 0.3 * (target[i] - place[i])
            continue
        value = reached
        opening = opening if passes else value
        copy_point(target, place)
        gain, convex = _step(place, candidate, gradient, hessian, unused, target)
        if (convex and passes > 0) or not wary:
            for other in range(len(known)):
                near = abs(target[BETA] - known[other, MEMORY]) < (0.2 if wary else 0.5)
                if near and value > known[other, DEVIANCE] - _TOLERANCE:
                    return False, opening
        if gain < _TOLERANCE:
            copy_point(target, place)
            value -= gain
            break
    _to_point(place, candidate)
    candidate[DEVIANCE], candidate[MEMORY] = value, place[BETA]
    return value < math.inf, opening
