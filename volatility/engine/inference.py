"""Standard errors and Nyblom's statistics at an optimum, for every model.

At a bound they are those of the model with that bound imposed.
"""

import math
from typing import Any

from volatility.arrays import Floats
from volatility.engine.compilation import inner
from volatility.engine.newton import SHARE, copy_point, face_of, solve_on_face
from volatility.engine.simd import stack_matrix, stack_vector

# The deviance's Hessian, and the summed outer products of its scores and of their running totals.
Moments = tuple[Floats, Floats, Floats]
# Term x coordinate: how each term depends on the coordinates, and the move that changes it alone.
Terms = tuple[Floats, Any]

ERRORS, ROBUST_ERRORS, NYBLOM = range(3)


@inner
def quadratic_form(size: int, matrix: Floats, vector: Floats) -> float:
    """v'Mv."""
    result = 0.0
    for i in range(size):
        row = 0.0  # a sum of its own need not wait for the last row's
        for j in range(size):
            row += matrix[i, j] * vector[j]
        result += vector[i] * row
    return result


@inner
def infer(
    size: int,
    bounds: Floats,
    point: Floats,
    count: int,
    moments: Moments,
    terms: Terms,
    results: Floats,
) -> None:
    """Fill what exists of the first three rows of `results`. The joint statistic comes last."""
    (hessian, products, drift), (jacobian, directions) = moments, terms
    held = stack_vector(size)
    influence, inverse = stack_matrix(size, size), stack_matrix(size, size)
    integrated = face_of(size, bounds, point, held)
    for i in range(size):
        copy_point(size, jacobian[i], influence[i])
        inverse[i, i] = 1.0
        if products[i, i] == 0:  # it has dropped out, as APARCH's gamma does when alpha is 0
            held[i] = 1.0

    if solve_on_face(size, bounds, held, integrated, hessian, influence):
        for i in range(size):
            variance = 2 * quadratic_form(size, hessian, influence[i])
            if variance > 0:
                results[ERRORS, i] = math.sqrt(variance)
                results[ROBUST_ERRORS, i] = math.sqrt(quadratic_form(size, products, influence[i]))

    for i in range(size):
        # A score that a bound holds away from zero drifts whether or not its term is stable.
        free = not (integrated and bounds[SHARE, i] > 0)
        for j in range(size):
            free &= not (directions[i, j] != 0 and held[j] != 0)
        if free:
            spread = quadratic_form(size, products, directions[i])
            results[NYBLOM, i] = quadratic_form(size, drift, directions[i]) / (count * spread)
    if solve_on_face(size, bounds, held, integrated, products, inverse):
        results[NYBLOM, size] = 0.0
        for i in range(size):
            for j in range(size):
                results[NYBLOM, size] += inverse[i, j] * drift[i, j] / count
