"""A damped descent from one start to a rough optimum."""

import math
from typing import Any

from volatility.arrays import Floats
from volatility.engine.compilation import inner
from volatility.engine.general.layout import EGARCH, FORWARD, ONE_ROW, SPARE, Layout
from volatility.engine.general.likelihood import deviance
from volatility.engine.general.recursion import recurse
from volatility.engine.general.rows import TINY, fill, place_of
from volatility.engine.inference import quadratic_form
from volatility.engine.newton import BOUND_ROWS, LOWER, UPPER, copy_point, newton_step
from volatility.engine.simd import keep_compact, stack_matrix, stack_vector

_TOLERANCE = 1e-2  # of deviance
_USUAL_PASSES, _MAX_PASSES = 8, 60
_UNKNOWN = 1e300  # above any deviance, yet a finite ceiling
_CHAOTIC = math.exp(2)  # the growth of a change in the first state, over the window


@inner
def _damped_step(
    size: int, bounds: Floats, point: Floats, slopes: Floats, damping: float, target: Floats
) -> tuple[float, float]:
    """Marquardt's step, damped until its model is convex. Returns its gain and that damping.

    `slopes` is the Hessian, and then the gradient.
    """
    keep_compact()
    model, gain = stack_matrix(size, size), math.nan
    for _ in range(12):
        for i in range(size):
            copy_point(size, slopes[i], model[i])
            model[i, i] += damping * (abs(slopes[i, i]) + 1)
        gain, convex = newton_step(size, bounds, point, slopes[size], model, target)
        if convex:
            break
        damping = max(4 * damping, 1e-5)
    return gain, damping


@inner
def _heads_for(
    size: int, known: Floats, hessian: Floats, target: Floats, value: float, gain: float
) -> bool:
    """Whether the step ends beside a better candidate, given how much of the way it is."""
    gap = stack_vector(size)
    for other in range(len(known)):
        near = value > known[other, size] - _TOLERANCE
        for i in range(size):
            gap[i] = target[i] - known[other, i]
            near &= abs(gap[i]) < 0.1
        if near and abs(quadratic_form(size, hessian, gap)) < 2 + gain / 2:
            return True
    return False


@inner
def is_chaotic(work: Floats, count: int, layout: Layout) -> bool:
    """Whether EGARCH's filter magnifies its start where it should forget it.

    The likelihood there is all narrow spikes, and none of them is an estimate.
    """
    if layout.variance != EGARCH:
        return False
    fill(work, SPARE, TINY)
    work[SPARE, 0] = 1.0
    recurse(work, SPARE, ONE_ROW, layout.feedback, FORWARD)
    last, previous = place_of(work, count - 1), place_of(work, count - 2)
    return not max(abs(work[SPARE, last]), abs(work[SPARE, previous])) < _CHAOTIC


@inner
def descend(bounds: Floats, problem: Any, known: Floats, candidate: Floats) -> tuple[bool, float]:
    """Move the candidate to a rough optimum. Returns whether it is new, and the first deviance."""
    keep_compact()
    count, work, layout, jacobian, width, _ = problem
    size = layout.size
    slopes, target = stack_matrix(size + 1, size), stack_vector(size)
    copy_point(size, candidate, target)
    limits = stack_matrix(BOUND_ROWS, size)
    for i in range(size):
        for row in range(BOUND_ROWS):
            limits[row, i] = bounds[row, i]
        if layout.free_means <= i < layout.omega:
            limits[LOWER, i] = limits[UPPER, i] = candidate[i]
    value = opening = _UNKNOWN
    gain, damping, shortened = 0.0, 0.0, False
    for passes in range(_MAX_PASSES):
        reached = deviance(
            target, slopes[size], slopes, count, work, layout, jacobian, width, value
        )
        if reached < value:
            if passes > _USUAL_PASSES and is_chaotic(work, count, layout):
                return False, opening
            damping *= 0.2 if value - reached > gain / 4 else 1.0
            value, opening = reached, opening if passes else reached
            copy_point(size, target, candidate)
        elif value == _UNKNOWN:
            break
        elif shortened:
            damping = max(10 * damping, 1e-3)
        else:
            for i in range(size):
                target[i] = candidate[i] + 0.35 * (target[i] - candidate[i])
            gain, damping, shortened = gain / 2, max(2 * damping, 1e-3), True
            continue
        shortened = False
        gain, damping = _damped_step(size, limits, candidate, slopes, damping, target)
        if _heads_for(size, known, slopes, target, value, gain):
            return False, opening
        if gain < _TOLERANCE:
            if damping < 1e-4 or gain < _TOLERANCE / 100:
                copy_point(size, target, candidate)
                value -= gain
                break
            damping /= 10
    candidate[size] = value
    return value < _UNKNOWN, opening
