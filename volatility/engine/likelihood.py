"""The deviance, -2 log-likelihood, with its exact gradient and Hessian in one pass.

With z = u^2 / h, a return adds log h + z under the normal, and under the Student-t
log h + (shape + 1) log(1 + z / (shape - 2)), besides constants.
"""

import math

from volatility.arrays import Floats
from volatility.engine import simd
from volatility.engine.compilation import Switch, inlined, inner
from volatility.engine.parameters import ALPHA, ALPHA_PLUS_GAMMA, BETA, MU, OMEGA, SIZE, TAIL
from volatility.engine.recursion import (
    Stretches,
    advance,
    coefficients,
    opening_state,
    returns_left,
    second_derivatives,
    steps_in,
)
from volatility.engine.student import student_constant

_LOG_TWO = math.log(2)
_LOG_TWO_PI = math.log(2 * math.pi)


@inlined
def _log_of_product(data: Stretches, fractions: simd.Lanes, exponents: simd.Lanes) -> float:
    """A sum of logarithms is kept as a running product, so that a pass takes only this one."""
    product = 1.0
    for index in range(simd.width(data)):
        product *= simd.lane(fractions, index)
    return math.log(product) + _LOG_TWO * float(simd.total(exponents))


@inner
def deviance(
    point: Floats,
    gradient: Floats,
    hessian: Floats,
    count: int,
    data: Stretches,
    asymmetric: Switch,
    student: Switch,
) -> float:
    """The deviance at `point`. Fills the gradient and the Hessian for the variant's coordinates."""
    simd.align_stack()
    model = coefficients(data, point)
    mu, zero, one = model[0], model[5], model[6]
    shape = 1 / point[TAIL]
    excess = shape - 2
    state = opening_state(data, count, point, asymmetric)
    ahead = returns_left(data, count)

    slopes = with_shape = simd.repeat(zero, 5)
    curvature = simd.repeat(zero, 15)
    squares = by_mu = by_mu_mu = by_mu_shape = tails = tail_squares = zero
    variances = kernels = one
    variance_exponents = kernel_exponents = zero
    for step in range(steps_in(data, count)):
        shock = simd.load(data, step * simd.width(data)) - mu
        variances, exponent = simd.split(simd.if_positive(ahead, variances * state[0], variances))
        variance_exponents += exponent
        precision = simd.if_positive(ahead, 1.0 / state[0], zero)  # so that padding adds nothing
        pull = shock * precision
        z = shock * pull
        if student is None:
            squares += z
            weighted = damped = pull
            by_mu_mu += precision
        else:
            kernels, exponent = simd.split(kernels + kernels * (z * (1 / excess)))
            kernel_exponents += exponent
            inverse = 1.0 / (excess + z)
            tail = z * inverse
            tails += tail
            tail_squares += tail * tail
            weight = (shape + 1) * inverse
            weighted = weight * pull
            damped = weighted - weighted * tail
            by_mu_mu += precision * weight * (1.0 - (tail + tail))
            weight_slope = (3.0 * inverse - tail) * inverse * pull
            by_mu_shape += weight_slope
            with_shape = simd.add_scaled(with_shape, weight_slope * pull, state[1:6])
        by_h = precision - weighted * pull
        by_h_h = precision * (damped * pull - by_h)
        half_by_h_mu = damped * precision
        by_mu += weighted
        by_mu_mu += half_by_h_mu * state[1]
        slopes = simd.add_scaled(slopes, by_h, state[1:6])
        columns = (
            by_h_h * state[1] + (half_by_h_mu + half_by_h_mu),
            *simd.scaled(by_h_h, state[2:6]),
        )
        curvature = simd.add_outer(
            simd.add_scaled(curvature, by_h, second_derivatives(state)), state[1:6], columns
        )
        state = advance(state, shock, model, asymmetric)
        ahead = ahead - 1.0

    simd.store_triangle(hessian, curvature, 4 if asymmetric is None else 5)
    hessian[MU, MU] += 2 * simd.total(by_mu_mu)
    gradient[MU] = simd.total(slopes[MU] - 2.0 * by_mu)
    gradient[OMEGA] = simd.total(slopes[OMEGA])
    gradient[BETA] = simd.total(slopes[BETA])
    gradient[ALPHA] = simd.total(slopes[ALPHA])
    if asymmetric is not None:
        gradient[ALPHA_PLUS_GAMMA] = simd.total(slopes[ALPHA_PLUS_GAMMA])

    value = _log_of_product(data, variances, variance_exponents)
    if student is None:
        value += simd.total(squares) + count * _LOG_TWO_PI
    else:
        constant, slope, bend = student_constant(shape)
        logs = _log_of_product(data, kernels, kernel_exponents)
        value += count * constant + (shape + 1) * logs
        first, second = simd.total(tails) / excess, simd.total(tail_squares) / excess
        slope = count * slope + logs - (shape + 1) * first
        bend = count * bend - 2 * first + (shape + 1) * (2 * first - second) / excess
        chain = -shape * shape  # the shape's derivative by TAIL
        gradient[TAIL] = chain * slope
        hessian[TAIL, TAIL] = chain * (chain * bend - 2 * shape * slope)
        hessian[TAIL, MU] = chain * simd.total(with_shape[MU] + 2.0 * by_mu_shape)
        hessian[TAIL, OMEGA] = chain * simd.total(with_shape[OMEGA])
        hessian[TAIL, BETA] = chain * simd.total(with_shape[BETA])
        hessian[TAIL, ALPHA] = chain * simd.total(with_shape[ALPHA])
        if asymmetric is not None:
            hessian[TAIL, ALPHA_PLUS_GAMMA] = chain * simd.total(with_shape[ALPHA_PLUS_GAMMA])
    mirror(hessian)
    return float(value)


@inlined
def mirror(matrix: Floats) -> None:
    """Complete a symmetric matrix from its lower triangle."""
    for i in range(SIZE):
        for j in range(i):
            matrix[j, i] = matrix[i, j]
