"""The variance equations: each shock's news, and the state that it drives."""

import math

import numpy as np

from volatility.arrays import Floats
from volatility.engine import simd
from volatility.engine.compilation import fused, inlined, inner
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
    ONES,
    SHOCK,
    SPARE,
    STATE,
    ZERO,
    Layout,
)
from volatility.engine.general.recursion import recurse
from volatility.engine.general.rows import (
    FIRST_PLACE,
    LANES,
    add_product,
    fill,
    next_place,
    pass_on,
)

SHARP = 1e-30  # a width that rounds nothing, yet keeps the logarithm of a zero shock finite
MEAN_SIZE = math.sqrt(2 / math.pi)  # E|z| for the normal; as in arch, omega absorbs any other's
_RANGE = math.log(1e8)  # how far EGARCH's variance may get from the window's mean square
_FINENESS = 256
_LIMIT = _RANGE / 2 * _FINENESS
_REACH = math.ceil(_LIMIT)
_EXPONENTIALS = np.exp(np.arange(-_REACH, _REACH + 1) / _FINENESS)
_TAYLOR = tuple(_FINENESS**-k / math.factorial(k) for k in range(1, 5))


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


@inlined
def _moved_up(later: simd.Bundle) -> simd.Bundle:
    """Three vectors' values as one queue, without its first."""
    return simd.advance(later[0], later[1]), simd.advance(later[1], later[2]), pass_on(later[2], -1)


@inlined
def _add_later(later: simd.Bundle, lagged: Floats, sources: tuple[float, ...]) -> simd.Bundle:
    for kind in range(3):
        first, second = simd.load(lagged, (kind, 2)), simd.load(lagged, (kind, 2 + LANES))
        weights = first, second, simd.load(lagged, (kind, 2 + 2 * LANES))
        later = simd.add_scaled(later, sources[kind], weights)
    return later


@fused
def _run_egarch(
    work: Floats, count: int, layout: Layout, weights: Floats, before: float, width: float
) -> bool:
    """Its news depend on the state, so it goes one session at a time.

    Each session waits for the last one's exponential. To shorten that wait the state is carried
    as y, a place in a table of exp((before - state) / 2), and a short series does the rest.
    """
    simd.keep_compact()
    for t in range(0, work.shape[1], LANES):
        simd.store(work, (SPARE, t), rounded_size(simd.load(work, (SHOCK, t)), width)[0])
    lagged = simd.stack_matrix(3, 2 + 3 * LANES)  # alpha, gamma and beta by lag
    later = simd.repeat(simd.spread(work, 0.0), 3)  # what is due to the sessions after the next
    for i in range(layout.omega + 1, layout.size):
        kind = min((i - layout.omega - 1) // layout.arch_lags, 2)
        lagged[kind, layout.lags[i]] = weights[i]
    alpha1, gamma1, beta1 = lagged[0, 1], lagged[1, 1], lagged[2, 1]
    per_state, unit, memory = -_FINENESS / 2, math.exp(-before / 2), layout.memory
    drift = (beta1 - 1) * before - alpha1 * MEAN_SIZE
    y, inside, place, t = per_state * (work[STATE, 0] - before), True, FIRST_PLACE, 0
    while t < count:
        # In a loop of its own, the limit is no part of each session's wait.
        if not abs(y) <= _LIMIT:
            y, inside = math.copysign(_LIMIT, y), False
        while t < count and abs(y) <= _LIMIT:
            state, whole = before + y / per_state, np.rint(y)
            coarse, rest = _EXPONENTIALS[np.uintp(int(whole) + _REACH)], y - whole
            square = rest * rest
            high = _TAYLOR[1] + rest * _TAYLOR[2] + square * _TAYLOR[3]
            fine = 1 + rest * _TAYLOR[0] + square * high
            size = unit * simd.element(work, (SPARE, place))
            shock = unit * simd.element(work, (SHOCK, place))
            work[STATE, np.uintp(place)] = state
            place, t = next_place(work, place), t + 1
            known = simd.element(work, (STATE, place)) + drift
            if memory > 1:
                known += simd.lane(later[0], 0)
                sources = size * coarse * fine - MEAN_SIZE, shock * coarse * fine, state
                later = _add_later(_moved_up(later), lagged, sources)
            response = per_state * (alpha1 * size + gamma1 * shock)
            y = (per_state * known + beta1 * y) + (response * coarse) * fine
    inside &= abs(y) <= _LIMIT
    work[STATE, place] = before + min(max(y / per_state, -_RANGE), _RANGE)
    for _ in range(1, memory):
        place = next_place(work, place)
        work[STATE, place] += simd.lane(later[0], 0)
        later = _moved_up(later)
    return bool(inside)


@inner
def find_states(
    work: Floats, count: int, layout: Layout, weights: Floats, before: float, width: float
) -> bool:
    """Fill the states, the news and the feedback. Returns whether no state had to be clamped.

    Past the window there are no news. Nor do EGARCH's states there add to each other.
    """
    simd.keep_compact()
    fill(work, STATE, weights[layout.omega])
    for i in range(layout.weights):
        for t in range(layout.lags[i]):
            work[STATE, t * LANES] += layout.early_shares[i] * weights[i] * before
    linear = layout.variance != EGARCH
    inside = linear or _run_egarch(work, count, layout, weights, before, width)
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
