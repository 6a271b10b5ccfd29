"""From rough candidates to one verified optimum, for any likelihood.

A candidate is a point followed by its deviance. Only one that could win is polished.
"""

import math
from collections.abc import Callable
from typing import Any

from volatility.arrays import Floats
from volatility.engine.compilation import inlined, inner, merged
from volatility.engine.newton import (
    BOUND_ROWS,
    LOWER,
    REACTS,
    SHARE,
    UPPER,
    copy_point,
    newton_step,
)
from volatility.engine.simd import stack_matrix, stack_vector

# What a search returns in place of a deviance.
UNVERIFIED, DEGENERATE = math.nan, -math.inf

DOMINANT = 0.1  # a return with this share of the sum of squares tends to make several optima

# In units of deviance.
WEAK_MEMORY = 20.0  # a short-memory start this near the optimum means a flat likelihood
_ROUGH_ERROR = 0.05  # how much better than its rough value a candidate may turn out
_CLEARLY_BETTER = 5.99  # the 5% point of chi-squared with two degrees of freedom
_TOLERANCE = 1e-10
_NOISE = 1e-13  # for each return
_COLLAPSE = 0.1  # what the floor of omega may cost

_LAST_STEP = 1e-6  # Newton's method squares the error, so this leaves about 1e-12
_MAX_PASSES = 100


@inlined
def reacts(size: int, bounds: Floats, point: Floats) -> bool:
    """Whether the variance responds to shocks."""
    response = 0.0
    for i in range(size):
        response += bounds[REACTS, i] * abs(point[i])
    return response > 0


@inner
def _best(size: int, bounds: Floats, candidates: Floats) -> tuple[int, int]:
    """The candidate of least deviance among all, and among those that react to shocks; or -1."""
    leader = reacting = -1
    least = least_reacting = math.inf
    for index in range(len(candidates)):
        value = candidates[index, size]
        if value < least:
            leader, least = index, value
        if value < least_reacting and reacts(size, bounds, candidates[index]):
            reacting, least_reacting = index, value
    return leader, reacting


@inner
def _without_dynamics(size: int, bounds: Floats, point: Floats, still: Floats) -> None:
    """Move the point to constant variance, and set `still` to bounds that keep it there."""
    for i in range(size):
        for row in range(BOUND_ROWS):
            still[row, i] = bounds[row, i]
        if bounds[SHARE, i] or bounds[REACTS, i]:
            point[i] = still[LOWER, i] = still[UPPER, i] = 0.0


def chooser(deviance: Callable[..., float]) -> Callable[..., tuple[float, int]]:
    """The search for a compiled `deviance(point, gradient, hessian, *problem)`.

    The problem's first member is the number of returns. `omega` is that term's coordinate.
    """

    @inner
    def polish(
        size: int, bounds: Floats, omega: int, problem: Any, point: Floats, hessian: Floats
    ) -> tuple[float, float]:
        """Take Newton steps from `point`. Returns the deviance, then the same or why it fails."""
        gradient, target = stack_vector(size), stack_vector(size)
        copy_point(size, point, target)
        value = math.inf
        for _ in range(_MAX_PASSES):
            reached = deviance(target, gradient, hessian, *problem)
            if not reached < value + _NOISE * problem[0]:
                for i in range(size):
                    target[i] = point[i] + 0.3 * (target[i] - point[i])
                continue
            value = reached
            copy_point(size, target, point)
            gain = newton_step(size, bounds, point, gradient, hessian, target)[0]
            settled = gain < _TOLERANCE
            for i in range(size):
                settled &= abs(target[i] - point[i]) < _LAST_STEP
            if settled:
                copy_point(size, target, point)
                # Where the variance collapses on a run of equal returns, only the floor stops the
                # likelihood from growing without end: there is no optimum.
                collapsed = gradient[omega] * max(bounds[LOWER, omega], 0.0) >= _COLLAPSE
                return value - gain, DEGENERATE if collapsed else value - gain
        return value, UNVERIFIED

    @merged
    def choose(
        size: int,
        bounds: Floats,
        omega: int,
        problem: Any,
        candidates: Floats,
        point: Floats,
        hessian: Floats,
    ) -> tuple[float, int]:
        """Set `point` and `hessian` to the chosen optimum.

        Returns its deviance or why it has none, and its candidate's index or -1.
        """
        still, spare = stack_matrix(BOUND_ROWS, size), stack_matrix(size, size)
        for index in range(len(candidates)):
            candidates[index, size] -= _ROUGH_ERROR
        # Polish the leader until the leader is the one polished last.
        polished, outcome, baseline = -1, UNVERIFIED, math.nan
        for _ in range(2 * len(candidates) + 2):
            leader, reacting = _best(size, bounds, candidates)
            if reacting not in (leader, -1):
                if math.isnan(baseline):
                    copy_point(size, candidates[leader], point)
                    point[omega] = 1.0
                    _without_dynamics(size, bounds, point, still)
                    baseline = polish(size, still, omega, problem, point, spare)[0]
                if candidates[reacting, size] < baseline - _CLEARLY_BETTER:
                    leader = reacting
            if leader < 0:
                break
            if leader == polished:
                copy_point(size, candidates[leader], point)
                return outcome, leader
            polished = leader
            candidates[leader, size], outcome = polish(
                size, bounds, omega, problem, candidates[leader], hessian
            )
        return UNVERIFIED, -1

    return choose
