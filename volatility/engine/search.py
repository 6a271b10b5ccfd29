"""From several starts to one verified optimum.

The starts are explored in single precision, at twice the speed. Only an optimum that could win is
polished, and verified, in double precision.
"""

import math

import numpy as np

from volatility.arrays import Floats
from volatility.engine.bundles import stack_matrix, stack_vector
from volatility.engine.compilation import Switch, inlined, inner
from volatility.engine.likelihood import deviance
from volatility.engine.newton import newton_step
from volatility.engine.parameters import BETA, FALL, LOWER, OMEGA, RISE, SIZE, TAIL, copy_point
from volatility.engine.recursion import Stretches

# alpha1 and beta1; omega then gives the window's own variance.
STARTS = np.array([[0.08, 0.88], [0.015, 0.98], [0.2, 0.3]])
_STARTS = len(STARTS)
_FIRST_TAIL = 1 / 6

# All in units of deviance.
_ROUGH = 1e-2
_EXACT = 1e-12
_TIE = 0.05
_CLEARLY_BETTER = 5.99  # the 5% point of chi-squared with two degrees of freedom
_MAX_PASSES = 100


@inner
def descend(
    data: Stretches,
    count: int,
    point: Floats,
    hessian: Floats,
    unused: int,
    shares: Floats,
    tolerance: float,
    asymmetric: Switch,
    student: Switch,
) -> tuple[float, bool]:
    """Move `point` downhill by Newton steps. Returns the deviance, and whether it is a minimum."""
    gradient, trial = stack_vector(SIZE), stack_vector(SIZE)
    copy_point(point, trial)
    noise = count * (1e-6 if data.itemsize == 4 else 1e-13)
    value, gain = math.inf, 0.0
    for _ in range(_MAX_PASSES):
        reached = deviance(data, count, trial, gradient, hessian, asymmetric, student)
        if reached < value + noise:
            value = reached
            copy_point(trial, point)
            gain, convex = newton_step(point, gradient, hessian, unused, shares, trial)
            if gain < tolerance:
                copy_point(trial, point)
                return value - gain, True
        else:
            for i in range(SIZE):
                trial[i] = point[i] + 0.3 * (trial[i] - point[i])
    return value, False


@inlined
def _set_start(point: Floats, alpha: float, beta: float, asymmetric: Switch) -> None:
    point[OMEGA], point[BETA], point[RISE], point[TAIL] = 1 - alpha - beta, beta, alpha, _FIRST_TAIL
    if asymmetric is not None:
        point[FALL] = alpha


@inner
def find_optimum(
    singles: Stretches,
    doubles: Stretches,
    count: int,
    point: Floats,
    hessian: Floats,
    unused: int,
    shares: Floats,
    asymmetric: Switch,
    student: Switch,
) -> float:
    """Set `point` and `hessian` to the chosen optimum. Returns its deviance, or NaN for none."""
    optima, values = stack_matrix(_STARTS, SIZE), stack_vector(_STARTS)
    for start in range(_STARTS):
        _set_start(optima[start], STARTS[start, 0], STARTS[start, 1], asymmetric)
        values[start], _ = descend(
            singles, count, optima[start], hessian, unused, shares, _ROUGH, asymmetric, student
        )
    best = 0
    for start in range(_STARTS):
        if values[start] < values[best]:
            best = start
    copy_point(optima[best], point)
    value, verified = descend(
        doubles, count, point, hessian, unused, shares, _EXACT, asymmetric, student
    )
    return value if verified else math.nan
