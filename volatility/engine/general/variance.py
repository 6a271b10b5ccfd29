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
    ONE_LAG,
    ONE_ROW,
    ONES,
    SCALE,
    SHOCK,
    STATE,
    ZERO,
    Layout,
)
from volatility.engine.general.recursion import recurse
from volatility.engine.general.rows import LANES, add_product, fill, fill_margin

SHARP = 1e-30  # a width that rounds nothing, yet keeps the logarithm of a zero shock finite
MEAN_SIZE = math.sqrt(2 / math.pi)  # E|z| for the normal; as in arch, omega absorbs any other's
_RANGE = math.log(1e4)  # how far EGARCH's volatility may get from the window's root mean square
# Errors in its logarithm: one that is lost in the deviance's rounding, and one fit for a descent.
EXACT, ROUGH = 1e-12, 1e-5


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
    simd.keep_compact()
    zero, one = simd.spread(work, 0.0), simd.spread(work, 1.0)
    for t in range(0, work.shape[1], LANES):
        shock = simd.load(work, (SHOCK, t))
        size, sign, bend, third = rounded_size(shock, width)
        if variance == EGARCH:
            scale = simd.load(work, (SCALE, t))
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


@inlined
def _effect(work: Floats, lagged: Floats, lag: int, t: int) -> simd.Lanes:
    """What the session `lag` before t adds to EGARCH's state."""
    then = t - lag * LANES
    news = lagged[lag, 0] * simd.load(work, (NEWS, then))
    news += lagged[lag, 1] * simd.load(work, (NEWS + 6, then))
    return news + lagged[lag, 2] * simd.load(work, (STATE, then))


@inner
def _sweep(
    work: Floats, lagged: Floats, unit: float, width: float, error: float, again: bool
) -> bool:
    """Run the stretches side by side, each from where the one before it has ended so far.

    Returns whether they rejoined the last sweep's states, and so stopped.
    """
    simd.keep_compact()
    memory, agreed, length = len(lagged) - 1, 0, work.shape[1]
    for row in (STATE, NEWS, NEWS + 6):
        for t in range(length if again else length - memory * LANES, length, LANES):
            simd.store(work, (row, t), simd.spread(work, 0.0))
        fill_margin(work, row, memory)
    drift, alpha1, gamma1, beta1 = lagged[0, 0], lagged[1, 0], lagged[1, 1], lagged[1, 2]
    known = _effect(work, lagged, ONE_LAG, 0)
    response = scale = simd.spread(work, 0.0)
    for t in range(0, length, LANES):
        for lag in range(memory, 1, -1):
            known += _effect(work, lagged, lag, t)
        free = (drift + known) + response * scale  # the scale is what each session waits for
        state, scale = clip(free, _RANGE), exponential(free)
        counted, shock = simd.load(work, (COUNTED, t)), simd.load(work, (SHOCK, t))
        size, shock = rounded_size(shock, width)[0] * (unit * counted), shock * (unit * counted)
        response = alpha1 * size + gamma1 * shock
        known = beta1 * state - alpha1 * MEAN_SIZE * counted
        change = state - simd.load(work, (STATE, t))
        simd.store(work, (STATE, t), state)
        simd.store(work, (SCALE, t), unit * scale)
        simd.store(work, (NEWS, t), size * scale - MEAN_SIZE * counted)
        simd.store(work, (NEWS + 6, t), shock * scale)
        agreed = agreed + 1 if again and simd.total(change * change) < error**2 else 0
        if agreed == memory:
            return True
    return False


@inner
def _run_egarch(
    work: Floats, layout: Layout, weights: Floats, before: float, width: float, error: float
) -> bool:
    """Its news depend on the state, so what flows into a stretch has no formula.

    Each sweep settles one more stretch, but a filter that forgets its start needs only two or
    three. They carry the state as (before - state) / 2, which is 0 before the window.
    """
    simd.keep_compact()
    lagged = simd.stack_matrix(layout.memory + 1, 3)  # the drift; alpha, gamma and beta by lag
    lagged[0, 0] = (before - weights[layout.omega]) / 2
    for i in range(layout.omega + 1, layout.size):
        kind = min((i - layout.omega - 1) // layout.arch_lags, 2)
        if layout.lags[i]:
            lagged[layout.lags[i], kind] = weights[i] if kind == 2 else -weights[i] / 2
            lagged[0, 0] -= layout.early_shares[i] * weights[i] * before / 2
    for sweep in range(LANES):
        if _sweep(work, lagged, math.exp(-before / 2), width, error, sweep > 0):
            break
    clamped = simd.spread(work, 0.0)
    for t in range(0, work.shape[1], LANES):
        state, counted = simd.load(work, (STATE, t)), simd.load(work, (COUNTED, t))
        clamped += simd.if_positive(_RANGE * _RANGE - state * state, 0.0, counted)
        simd.store(work, (STATE, t), before - 2.0 * state)
    return bool(simd.total(clamped) == 0)


@inner
def find_states(
    work: Floats, layout: Layout, weights: Floats, before: float, width: float, error: float
) -> bool:
    """Fill the states, the news and the feedback. Returns whether no state had to be clamped.

    Past the window there are no news.
    """
    simd.keep_compact()
    linear = layout.variance != EGARCH
    if linear:
        fill(work, STATE, weights[layout.omega])
        for i in range(layout.weights):
            for t in range(layout.lags[i]):
                work[STATE, t * LANES] += layout.early_shares[i] * weights[i] * before
    inside = linear or _run_egarch(work, layout, weights, before, width, error)
    if layout.arch_lags:
        _find_news(work, layout.variance, delta_of(layout, weights), width)
    links, filled = layout.feedback[0], 0  # lags are first met in rising order
    for i in range(layout.weights):
        lag, slope = layout.lags[i], layout.source_slopes[BY_STATE, i]
        row = links + lag - 1
        if slope != ZERO and linear:
            simd.store(work, (row, 0), simd.spread(work, weights[i]))
        elif slope != ZERO:
            so_far, filled = ZERO if lag > filled else row, max(filled, lag)
            add_product(work, row, so_far, weights[i], slope, NO_LAG, ONES, NO_LAG)
        elif lag:
            add_product(work, STATE, STATE, weights[i], layout.sources[i], lag, COUNTED, lag)
    if linear:
        recurse(work, STATE, ONE_ROW, layout.feedback, FORWARD)
    return inside
