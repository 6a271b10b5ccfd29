"""The variance equations: each shock's news, and the state that it drives."""

import math

from volatility.arrays import Floats
from volatility.engine import simd
from volatility.engine.compilation import inlined, inner
from volatility.engine.elementary import clip, exponential, logarithm
from volatility.engine.general import jets
from volatility.engine.general.layout import (
    APARCH,
    BY_STATE,
    COUNTED,
    EGARCH,
    FORWARD,
    GARCH,
    GJR,
    NEWS,
    NO_LAG,
    ONE_ROW,
    SHOCK,
    SPARE,
    STATE,
    ZERO,
    Layout,
)
from volatility.engine.general.rows import LANES, add_product, fill, recurse

SHARP = 1e-30  # a width that rounds nothing, yet keeps the logarithm of a zero shock finite
MEAN_SIZE = math.sqrt(2 / math.pi)  # E|z| for the normal; as in arch, omega absorbs any other's
_RANGE = math.log(1e8)  # how far EGARCH's variance may get from the window's mean square


@inlined
def rounded_size(shock: simd.Lanes, width: float) -> simd.Bundle:
    """|shock| and three derivatives, with a quartic in place of the kink within `width` of 0."""
    steep = 1 / width
    x = clip(shock * steep, 1.0)
    inside = 1.0 - x * x
    size = simd.if_positive(inside, width * (1.0 - inside * (0.5 + 0.125 * inside)), shock * x)
    third = simd.if_positive(inside, x * (-3 * steep * steep), 0.0)
    return size, x * (1.0 + 0.5 * inside), inside * (1.5 * steep), third


@inlined
def delta_of(layout: Layout, weights: Floats) -> float:
    """The power of the volatility that the state is."""
    return float(weights[layout.delta]) if layout.delta >= 0 else 2.0


@inner
def early_state(layout: Layout, weights: Floats, presample: float) -> jets.Jet:
    """The state before the window, by the presample and by delta."""
    variance = jets.linear(presample, 1.0, 0.0)
    if layout.variance == EGARCH:
        return jets.log(variance)
    return jets.power(variance, jets.linear(delta_of(layout, weights) / 2, 0.0, 0.5))


@inlined
def _store(work: Floats, row: int, t: int, jet: jets.Jet, whole: bool) -> None:
    simd.store(work, (row, t), jet[0])
    simd.store(work, (row + 1, t), jet[1])
    simd.store(work, (row + 3, t), jet[3])
    if whole:
        simd.store(work, (row + 2, t), jet[2])
        simd.store(work, (row + 4, t), jet[4])
        simd.store(work, (row + 5, t), jet[5])


@inner
def _find_news(work: Floats, variance: int, delta: float, width: float) -> None:
    """The shock's power, on rises and on falls; for EGARCH, its standardised size and value."""
    zero, one = simd.spread(work, 0.0), simd.spread(work, 1.0)
    for t in range(0, work.shape[1], LANES):
        shock = simd.load(work, (SHOCK, t))
        size, sign, bend, third = rounded_size(shock, width)
        if variance == EGARCH:
            scale = exponential(-0.5 * simd.load(work, (STATE, t)))
            by_state = (scale, zero, -0.5 * scale, zero, zero, 0.25 * scale)
            first = jets.times((size, sign, zero, bend, zero, zero), by_state)
            first = (first[0] - MEAN_SIZE, first[1], first[2], first[3], first[4], first[5])
            second = jets.times((shock, one, zero, zero, zero, zero), by_state)
        elif variance == APARCH:
            inverse = 1.0 / size
            ratio = sign * inverse
            logs = (logarithm(size), ratio, zero, bend * inverse - ratio * ratio, zero, zero)
            logs = jets.times(logs, (delta * one, zero, one, zero, zero, zero))
            value = exponential(logs[0])
            whole = jets.chain(value, value, value, logs)
            falls = (0.5 - 0.5 * sign, -0.5 * bend, zero, -0.5 * third, zero, zero)
            second = jets.times(whole, falls)
            first = jets.plus(whole, -1.0, second)
        else:
            rises = simd.if_positive(shock, one, 0.0 if variance == GJR else 1.0)
            up, down = rises * shock, shock - rises * shock
            first = (up * up, up + up, zero, rises + rises, zero, zero)
            second = (down * down, down + down, zero, 2.0 - (rises + rises), zero, zero)
        _store(work, NEWS, t, first, variance > GJR)
        if variance != GARCH:
            _store(work, NEWS + 6, t, second, variance > GJR)


@inner
def _run_egarch(
    work: Floats, count: int, layout: Layout, weights: Floats, before: float, width: float
) -> bool:
    """Its news depend on the state, so it goes one session at a time."""
    for t in range(0, work.shape[1], LANES):
        simd.store(work, (SPARE, t), rounded_size(simd.load(work, (SHOCK, t)), width)[0])
    alpha, lags = layout.omega + 1, layout.arch_lags
    betas = layout.size - (layout.tail >= 0) - (layout.skew >= 0) - alpha - 2 * lags
    beta1 = weights[alpha + 2 * lags] if betas else 0.0
    carried, inside = 0.0, True
    for t in range(count + 1):
        state = work[STATE, t] + carried
        if not abs(state - before) <= _RANGE:
            state, inside = before + math.copysign(_RANGE, state - before), False
        work[STATE, t] = state
        if t == count:
            break
        scale, size, shock = math.exp(-0.5 * state), work[SPARE, t], work[SHOCK, t]
        response = weights[alpha] * size + weights[alpha + lags] * shock
        carried = response * scale + (beta1 * state - weights[alpha] * MEAN_SIZE)
        for lag in range(1, lags):
            news = weights[alpha + lag] * (size * scale - MEAN_SIZE)
            work[STATE, t + 1 + lag] += news + weights[alpha + lags + lag] * shock * scale
        for lag in range(1, betas):
            work[STATE, t + 1 + lag] += weights[alpha + 2 * lags + lag] * state
    return inside


@inner
def find_states(
    work: Floats, count: int, layout: Layout, weights: Floats, before: float, width: float
) -> bool:
    """Fill the states, the news and the feedback. Returns whether no state had to be clamped.

    Past the window, the states hold omega plus what the window's own sessions add to them.
    """
    fill(work, STATE, weights[layout.omega])
    for i in range(layout.weights):
        for t in range(layout.lags[i]):
            work[STATE, t] += layout.early_shares[i] * weights[i] * before
    linear = layout.variance != EGARCH
    inside = linear or _run_egarch(work, count, layout, weights, before, width)
    if layout.arch_lags:
        _find_news(work, layout.variance, delta_of(layout, weights), width)
    for lag in range(layout.feedback_lags):
        fill(work, layout.feedback + lag, 0.0)
    for i in range(layout.weights):
        lag, slope = layout.lags[i], layout.source_slopes[BY_STATE, i]
        if slope != ZERO:
            row = layout.feedback + lag - 1
            add_product(work, row, row, weights[i], slope, NO_LAG, COUNTED, NO_LAG)
        elif lag:
            add_product(work, STATE, STATE, weights[i], layout.sources[i], lag, COUNTED, lag)
    if linear:
        recurse(work, STATE, ONE_ROW, layout.feedback, layout.feedback_lags, FORWARD)
    return inside
