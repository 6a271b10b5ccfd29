"""The moments of the first-order models' scores, in one pass."""

from volatility.arrays import Floats
from volatility.engine import simd
from volatility.engine.compilation import Switch, inner
from volatility.engine.elementary import logarithm
from volatility.engine.likelihood import mirror
from volatility.engine.parameters import SIZE, TAIL
from volatility.engine.recursion import (
    Stretches,
    advance,
    coefficients,
    opening_state,
    returns_left,
    steps_in,
)
from volatility.engine.student import student_constant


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
            by_shape = constant_slope + logarithm(1.0 + relative) - weight * relative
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
