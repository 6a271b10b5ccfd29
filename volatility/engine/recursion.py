"""The variance recursion and its derivatives, with one stretch of the window in each lane.

A window is cut into as many equal stretches as there are lanes, and stored so that one vector
holds the same step of every stretch. The recursion is linear in its state, so the state at which
each stretch opens can be found exactly: run all stretches from zero, then pass each one's end to
the next, decayed by the stretch's length. One window thus fills the vectors by itself, stays in
the first-level cache, and shares no arithmetic with any other window.

The state is a bundle of h and those of its derivatives that are not always zero:
    0       h
    1 to 5  by mu, omega, beta, up, down (alpha and alpha + gamma)
    6 to 13 by mu mu, beta mu, beta omega, beta beta, up mu, up beta, down mu, down beta
"""

import math
from typing import Any

from numpy.typing import NDArray

from volatility.arrays import Floats
from volatility.engine import simd
from volatility.engine.compilation import Switch, inlined
from volatility.engine.parameters import ALPHA, ALPHA_PLUS_GAMMA, BETA, MU, OMEGA

Stretches = NDArray[Any]  # single or double precision; step s of lane l is at s * width + l


@inlined
def steps_in(data: Stretches, count: int) -> int:
    """The length of a stretch. The last lanes are padded at their end."""
    return int((count + simd.width(data) - 1) // simd.width(data))


@inlined
def returns_left(data: Stretches, count: int) -> simd.Lanes:
    """How many returns lie at or after each lane's first; counted down, it masks the padding."""
    return count - simd.positions(data) * steps_in(data, count)


@inlined
def coefficients(data: Stretches, point: Floats) -> simd.Bundle:
    """mu, omega, beta, alpha and alpha + gamma, then the constants 0 and 1, as vectors."""
    return (
        simd.spread(data, point[MU]),
        simd.spread(data, point[OMEGA]),
        simd.spread(data, point[BETA]),
        simd.spread(data, point[ALPHA]),
        simd.spread(data, point[ALPHA_PLUS_GAMMA]),
        simd.spread(data, 0.0),
        simd.spread(data, 1.0),
    )


@inlined
def advance(
    state: simd.Bundle, shock: simd.Lanes, model: simd.Bundle, asymmetric: Switch
) -> simd.Bundle:
    """The state one return later."""
    _, omega, beta, alpha, alpha_gamma, zero, one = model
    weight, up, down = alpha, shock, zero
    if asymmetric is not None:
        weight = simd.if_positive(shock, alpha, alpha_gamma)
        up = simd.if_positive(shock, shock, zero)
        down = shock - up
    news = (omega + weight * (shock * shock),)
    slopes = (-2.0 * weight * shock, one, state[0], up * up, down * down)
    second = (2.0 * weight, state[1], state[2], state[3] + state[3])
    with_shocks = (-2.0 * up, state[4], -2.0 * down, state[5])
    return simd.add_scaled(news + slopes + second + with_shocks, beta, state)


@inlined
def second_derivatives(state: simd.Bundle) -> simd.Bundle:
    """The second derivatives of h as a packed lower triangle, with None for those always zero."""
    return (
        *(state[6], None, None),
        *(state[7], state[8], state[9]),
        *(state[10], None, state[11], None),
        *(state[12], None, state[13], None, None),
    )


@inlined
def _first_state(model: simd.Bundle, asymmetric: Switch) -> simd.Bundle:
    """The state at the first return. The presample of standardised returns is 1 + mu^2."""
    mu, omega, beta, alpha, alpha_gamma, zero, one = model
    up, down = one, zero
    if asymmetric is not None:
        up = down = 0.5 * one
    persistence = beta + up * alpha + down * alpha_gamma
    level, slope = 1.0 + mu * mu, 2.0 * mu
    slopes = (persistence * slope, one, level, up * level, down * level)
    second = (2.0 * persistence, slope, zero, zero, up * slope, zero, down * slope, zero)
    return (omega + persistence * level, *slopes, *second)


@inlined
def opening_state(data: Stretches, count: int, point: Floats, asymmetric: Switch) -> simd.Bundle:
    """The state at each lane's first return."""
    model = coefficients(data, point)
    zero = model[5]
    steps = steps_in(data, count)
    beta = point[BETA]
    fading = -math.log(max(beta, 1e-30))
    # Earlier returns have faded below the precision in use by the stretch's end.
    reach = 4 + (14.0 if data.itemsize == 4 else 42.0) / max(fading, 1e-9)
    ends = simd.repeat(zero, 14)
    for step in range(max(steps - int(reach), 0), steps):
        ends = advance(ends, simd.load(data, step * simd.width(data)) - model[0], model, asymmetric)

    # beta^steps and its two derivatives; cut off before it becomes a slow subnormal number.
    power = math.exp(-fading * (steps - 2)) if steps < reach else 0.0
    decay, slope, bend = power * beta * beta, steps * power * beta, steps * (steps - 1) * power

    state = first = _first_state(model, asymmetric)
    for _ in range(simd.width(data) - 1):
        twice = 2.0 * slope * state[3] + bend * state[0]
        by_beta = (
            *(ends[0], ends[1], ends[2], ends[3] + slope * state[0], ends[4], ends[5], ends[6]),
            *(ends[7] + slope * state[1], ends[8] + slope * state[2], ends[9] + twice),
            *(ends[10], ends[11] + slope * state[4], ends[12], ends[13] + slope * state[5]),
        )
        state = simd.shift_each(simd.add_scaled(by_beta, decay, state), first)
    return state
