"""Standard errors and Nyblom's statistics at an optimum, from one pass over the scores.

At a bound they are those of the model with that bound imposed.
"""

import math

from volatility.arrays import Floats
from volatility.engine import simd
from volatility.engine.compilation import Switch, inlined, inner
from volatility.engine.likelihood import mirror
from volatility.engine.newton import solve_on_face
from volatility.engine.parameters import ALPHA, ALPHA_PLUS_GAMMA, INTEGRATED, SIZE, TAIL, holds
from volatility.engine.recursion import (
    Stretches,
    advance,
    coefficients,
    opening_state,
    returns_left,
    steps_in,
)
from volatility.engine.student import student_constant

_ROOT_TWO = math.sqrt(2)
_LOG_TWO = math.log(2)


@inlined
def _logarithm(value: simd.Lanes) -> simd.Lanes:
    """By the series of atanh around the square root of 2; good to 1e-14."""
    fraction, exponent = simd.split(value)
    x = (fraction - _ROOT_TWO) / (fraction + _ROOT_TWO)
    y = x * x
    high = 2 / 9 + y * (2 / 11 + y * (2 / 13 + y * (2 / 15)))
    return (exponent + 0.5) * _LOG_TWO + x * (
        2 + y * (2 / 3 + y * (2 / 5 + y * (2 / 7 + y * high)))
    )


@inner
def score_moments(
    data: Stretches,
    count: int,
    point: Floats,
    products: Floats,
    drift: Floats,
    asymmetric: Switch,
    student: Switch,
) -> None:
    """Sum the outer products of the deviance's scores, and of their running totals (`drift`)."""
    simd.align_stack()
    model = coefficients(data, point)
    mu, zero = model[0], model[5]
    shape = 1 / point[TAIL]
    excess = shape - 2
    constant_slope = 0.0
    if student is not None:
        constant_slope = student_constant(shape)[1]
    state = opening_state(data, count, point, asymmetric)
    ahead = returns_left(data, count)

    running = running_sums = nothing = simd.repeat(zero, SIZE)
    outer = running_outer = simd.repeat(zero, 21)
    steps = steps_in(data, count)
    for step in range(steps):
        shock = simd.load(data, step * simd.width(data)) - mu
        precision = simd.if_positive(ahead, 1.0 / state[0], zero)
        weighted = pull = shock * precision
        by_tail = zero
        if student is not None:
            z = shock * pull
            weight = (shape + 1) / (excess + z)
            weighted = weight * pull
            relative = z * (1 / excess)
            by_shape = constant_slope + _logarithm(1.0 + relative) - weight * relative
            by_tail = simd.if_positive(ahead, -shape * shape * by_shape, zero)
        by_h = precision - weighted * pull
        by_mu = by_h * state[1] - 2.0 * weighted
        score = (by_mu, by_h * state[2], by_h * state[3], by_h * state[4], by_h * state[5], by_tail)
        outer = simd.add_outer(outer, score, score)
        running = simd.add_scaled(running, 1.0, score)
        running_sums = simd.add_scaled(running_sums, 1.0, running)
        running_outer = simd.add_outer(running_outer, running, running)
        state = advance(state, shock, model, asymmetric)
        ahead = ahead - 1.0

    # Each lane's running total began at zero; add what the earlier lanes had reached.
    earlier = nothing
    for _ in range(simd.width(data) - 1):
        earlier = simd.shift_each(simd.add_scaled(running, 1.0, earlier), nothing)
    whole_sums = simd.add_scaled(running_sums, steps, earlier)
    running_outer = simd.add_outer(running_outer, earlier, whole_sums)
    running_outer = simd.add_outer(running_outer, running_sums, earlier)
    # The padding has repeated the final total.
    final = simd.add_scaled(running, 1.0, earlier)
    padding = simd.if_positive(ahead + steps, simd.if_positive(ahead, zero, ahead), zero - steps)
    running_outer = simd.add_outer(running_outer, simd.scaled(padding, final), final)

    size = SIZE if student is not None else 4 if asymmetric is None else 5
    simd.store_triangle(products, outer, size)
    simd.store_triangle(drift, running_outer, size)
    mirror(products)
    mirror(drift)


@inner
def _quadratic_form(matrix: Floats, vector: Floats) -> float:
    result = 0.0
    for i in range(SIZE):
        for j in range(SIZE):
            result += vector[i] * matrix[i, j] * vector[j]
    return result


@inner
def infer(
    hessian: Floats,
    products: Floats,
    drift: Floats,
    count: int,
    face: int,
    shares: Floats,
    errors: Floats,
    robust_errors: Floats,
    nyblom: Floats,
) -> None:
    """Fill what exists of the three results, by coordinate, but for gamma1 itself."""
    terms, directions = simd.stack_matrix(SIZE, SIZE), simd.stack_matrix(SIZE, SIZE)
    inverse = simd.stack_matrix(SIZE, SIZE)
    for i in range(SIZE):
        terms[i, i] = directions[i, i] = inverse[i, i] = 1.0
    if shares[ALPHA_PLUS_GAMMA] > 0:
        terms[ALPHA_PLUS_GAMMA, ALPHA] = -1.0
        directions[ALPHA, ALPHA_PLUS_GAMMA] = 1.0  # alpha1 moves both

    if solve_on_face(hessian, face, shares, terms):
        for i in range(SIZE):
            variance = 2 * _quadratic_form(hessian, terms[i])
            if variance > 0:
                errors[i] = math.sqrt(variance)
                robust_errors[i] = math.sqrt(_quadratic_form(products, terms[i]))

    for i in range(SIZE):
        # A score that a bound holds away from zero drifts whether or not its term is stable.
        free = not (face & INTEGRATED and shares[i] > 0)
        for j in range(SIZE):
            free &= not (directions[i, j] != 0 and holds(face, j))
        if free:
            spread = _quadratic_form(products, directions[i])
            nyblom[i] = _quadratic_form(drift, directions[i]) / (count * spread)
    if solve_on_face(products, face, shares, inverse):
        nyblom[SIZE] = 0.0
        for i in range(SIZE):
            for j in range(SIZE):
                nyblom[SIZE] += inverse[i, j] * drift[i, j] / count
