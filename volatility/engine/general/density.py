"""Each session's deviance, log h + D(z), and its derivatives by the five variables.

D is -2 log of the standardised density. Its jets are by the tail and the skew.
"""

import math

from volatility.arrays import Floats
from volatility.engine import simd
from volatility.engine.compilation import inlined, inner
from volatility.engine.elementary import exponential, logarithm
from volatility.engine.general import jets
from volatility.engine.general.layout import (
    APARCH,
    BEND_ROWS,
    BY_DELTA,
    BY_SHOCK,
    BY_SKEW,
    BY_STATE,
    BY_TAIL,
    COUNTED,
    EGARCH,
    GED,
    SCALE,
    SHOCK,
    SLOPES,
    STATE,
    STUDENT,
    Layout,
)
from volatility.engine.general.rows import LANES
from volatility.engine.general.variance import delta_of, rounded_size
from volatility.engine.student import student_constant

_LOG_TWO_PI = math.log(2 * math.pi)
_ZERO = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
_ONE = (1.0, 0.0, 0.0, 0.0, 0.0, 0.0)
_SHOCK, _STATE, _DELTA, _TAIL, _SKEW = BEND_ROWS


@inner
def _constants(distribution: int, tail: float, skew: float) -> tuple[jets.Jet, ...]:
    """Four jets, c, n, a and b, that do not depend on the session.

    Hansen's skewed t: D = c + n log(1 + y^2), where y = (a + b z) / (1 -/+ skew).
    The GED:           D = c + 2 exp(a + n log |z|).
    """
    tails, skews = jets.linear(tail, 1.0, 0.0), jets.linear(skew, 0.0, 1.0)
    shape = jets.power(tails, jets.linear(-1.0, 0.0, 0.0))
    if distribution == GED:
        low, high = jets.log_gamma(tails), jets.log_gamma(jets.plus(_ZERO, 3.0, tails))
        constant = jets.plus(
            jets.plus(_ZERO, 2.0, jets.log(jets.plus(_ZERO, 2.0, tails))), 3.0, low
        )
        log_scale = jets.plus(_ZERO, 0.5, jets.plus(high, -1.0, low))
        return jets.plus(constant, -1.0, high), shape, jets.times(shape, log_scale), _ZERO
    if distribution == STUDENT:
        value, slope, bend = student_constant(shape[0])
        constant, peak = jets.chain(value, slope, bend, shape), math.exp(-value / 2)
        excess = jets.plus(shape, -2.0, _ONE)
        ratio = jets.power(jets.plus(shape, -1.0, _ONE), jets.linear(-1.0, 0.0, 0.0))
        mean = jets.times(jets.chain(4 * peak, -2 * peak, peak, constant), skews)
        mean = jets.times(mean, jets.times(excess, ratio))
        spread = jets.plus(_ONE, 3.0, jets.times(skews, skews))
        spread = jets.plus(spread, -1.0, jets.times(mean, mean))
        unit = jets.power(excess, jets.linear(-0.5, 0.0, 0.0))
        steepness = jets.times(jets.power(spread, jets.linear(0.5, 0.0, 0.0)), unit)
        constant = jets.plus(constant, -1.0, jets.log(spread))
        return constant, jets.plus(shape, 1.0, _ONE), jets.times(mean, unit), steepness
    return jets.linear(_LOG_TWO_PI, 0.0, 0.0), _ZERO, _ZERO, _ZERO


@inlined
def log_variance(state: simd.Lanes, variance: int, delta: float) -> simd.Lanes:
    """log h."""
    return state if variance == EGARCH else logarithm(state) * (2 / delta)


@inner
def sum_densities(work: Floats, layout: Layout, weights: Floats, width: float) -> float:
    """The deviance. Fills the rows of SLOPES and BENDS for the variables that the model has."""
    simd.keep_compact()
    skew = weights[layout.skew] if layout.skew >= 0 else 0.0
    tail = weights[layout.tail] if layout.tail >= 0 else 1.0
    constant, power, offset, steepness = _constants(layout.distribution, tail, skew)
    delta = delta_of(layout, weights)
    per_delta, left, right = 1 / delta, 1 / (1 - skew), 1 / (1 + skew)
    total = zero = simd.spread(work, 0.0)
    for t in range(0, work.shape[1], LANES):
        counted, state = simd.load(work, (COUNTED, t)), simd.load(work, (STATE, t))
        log_h = log_variance(state, layout.variance, delta)
        if layout.variance < APARCH:  # which need not wait for the logarithm
            scale = counted / simd.square_root(state)
            log_s, log_s_s = scale * scale, (scale * scale) * (scale * scale) * -1.0
        elif layout.variance == APARCH:
            scale, log_s = exponential(-0.5 * log_h) * counted, (2 * per_delta) / state
            log_s_s = log_s * log_s * (-0.5 * delta)
        else:
            scale, log_s, log_s_s = simd.load(work, (SCALE, t)) * counted, zero + 1.0, zero
        shock = simd.load(work, (SHOCK, t))
        z, z_u, z_u_u = shock * scale, scale, zero
        # D less its constant, its jet's first half by z, and its second derivative by z.
        if layout.distribution == STUDENT:
            x = jets.plus(offset, z, steepness)
            stretch, side = simd.if_positive(x[0], right, left), simd.if_positive(x[0], -1.0, 1.0)
            square = stretch * stretch
            stretches = (stretch, zero, side * square, zero, zero, 2.0 * square * stretch)
            y, y_z = jets.times(x, stretches), jets.times(steepness, stretches)
            inverse = 1.0 / (1.0 + y[0] * y[0])
            slope, bend = 2.0 * y[0] * inverse, (4.0 * inverse - 2.0) * inverse
            d = jets.times(power, jets.chain(logarithm(1.0 + y[0] * y[0]), slope, bend, y))
            d_z = jets.times(power, jets.times(jets.chain(slope, bend, zero, y), y_z))[:3]
            d_z_z = power[0] * bend * y_z[0] * y_z[0]
        elif layout.distribution == GED:
            size, sign, kink, _ = rounded_size(shock, width)
            z, z_u, z_u_u = size * scale + (1.0 - counted), sign * scale, kink * scale
            exponent = jets.plus(offset, logarithm(z), power)
            value, inverse = 2.0 * exponential(exponent[0]), 1.0 / z
            d = jets.chain(value, value, value, exponent)
            both = jets.times(power, d)
            d_z = (both[0] * inverse, both[1] * inverse, zero)
            d_z_z = d_z[0] * inverse * (power[0] - 1)
        else:
            d, d_z, d_z_z = (z * z, zero, zero, zero, zero, zero), (z + z, zero, zero), zero + 2.0
        total += (log_h + d[0] + constant[0]) * counted

        z_log = -0.5 * z * counted  # z by log h
        by_log = counted + d_z[0] * z_log
        pull = d_z_z * z_log - 0.5 * d_z[0]
        by_log_u, by_log_log = pull * z_u, pull * z_log
        log_delta = log_h * (0.0 - per_delta)
        simd.store(work, (SLOPES + BY_SHOCK, t), d_z[0] * z_u)
        simd.store(work, (SLOPES + BY_STATE, t), by_log * log_s)
        simd.store(work, (_SHOCK + BY_SHOCK, t), d_z_z * z_u * z_u + d_z[0] * z_u_u)
        simd.store(work, (_STATE + BY_SHOCK, t), by_log_u * log_s)
        simd.store(work, (_STATE + BY_STATE, t), by_log_log * log_s * log_s + by_log * log_s_s)
        if layout.delta >= 0:
            bent = by_log_log * log_delta - by_log * per_delta
            simd.store(work, (SLOPES + BY_DELTA, t), by_log * log_delta)
            simd.store(work, (_DELTA + BY_SHOCK, t), by_log_u * log_delta)
            simd.store(work, (_DELTA + BY_STATE, t), bent * log_s)
            simd.store(work, (_DELTA + BY_DELTA, t), (bent - by_log * per_delta) * log_delta)
        if layout.tail >= 0:
            simd.store(work, (SLOPES + BY_TAIL, t), (d[1] + constant[1]) * counted)
            simd.store(work, (_TAIL + BY_SHOCK, t), d_z[1] * z_u)
            simd.store(work, (_TAIL + BY_STATE, t), d_z[1] * z_log * log_s)
            simd.store(work, (_TAIL + BY_DELTA, t), d_z[1] * z_log * log_delta)
            simd.store(work, (_TAIL + BY_TAIL, t), (d[3] + constant[3]) * counted)
        if layout.skew >= 0:
            simd.store(work, (SLOPES + BY_SKEW, t), (d[2] + constant[2]) * counted)
            simd.store(work, (_SKEW + BY_SHOCK, t), d_z[2] * z_u)
            simd.store(work, (_SKEW + BY_STATE, t), d_z[2] * z_log * log_s)
            simd.store(work, (_SKEW + BY_DELTA, t), d_z[2] * z_log * log_delta)
            simd.store(work, (_SKEW + BY_TAIL, t), (d[4] + constant[4]) * counted)
            simd.store(work, (_SKEW + BY_SKEW, t), (d[5] + constant[5]) * counted)
    return float(simd.total(total))
