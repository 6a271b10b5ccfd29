"""Arithmetic on whole rows of the scratch space, with one session in each lane.

Each row has a margin of zeros before it, and is padded past the window's end. The row COUNTED is 1
for the window's sessions and 0 for that padding.
"""

import numpy as np

from volatility.arrays import Floats, Ints
from volatility.engine import simd
from volatility.engine.compilation import inlined, inner
from volatility.engine.general.layout import ZERO
from volatility.engine.windows import aligned_zeros

LANES = 8
TINY = 1e-100  # in place of 0, it keeps a fading recursion from reaching slow subnormal numbers
_MARGIN = 24  # more than the longest lag
_SOURCES = _MARGIN + LANES
_LINKS = 2 * _SOURCES


def scratch_rows(rows: int, longest: int) -> Floats:
    """Room for any window up to the longest. An odd number of vectors apart, rows share no set of
    the processor's cache."""
    length = ((longest + 4 * _MARGIN) // LANES | 1) * LANES
    return aligned_zeros(rows * length, np.float64).reshape(rows, length)[:, _MARGIN:]


@inner
def fill(work: Floats, target: int, value: float) -> None:
    """target = value."""
    for t in range(0, work.shape[1], LANES):
        simd.store(work, (target, t), simd.spread(work, value))


@inner
def add_product(
    work: Floats, target: int, base: int, factor: float, x: int, x_lag: int, y: int, y_lag: int
) -> None:
    """target[t] = base[t] + factor * x[t - x_lag] * y[t - y_lag]."""
    for t in range(0, work.shape[1], LANES):
        product = simd.load(work, (x, t - x_lag)) * simd.load(work, (y, t - y_lag))
        simd.store(work, (target, t), simd.load(work, (base, t)) + factor * product)


@inner
def dot(work: Floats, x: int, x_lag: int, y: int, z: int) -> float:
    """The sum of x[t - x_lag] * y[t] * z[t]."""
    even = odd = simd.spread(work, 0.0)
    for t in range(0, work.shape[1], 2 * LANES):
        pair = simd.load(work, (y, t)) * simd.load(work, (z, t))
        even += simd.load(work, (x, t - x_lag)) * pair
        pair = simd.load(work, (y, t + LANES)) * simd.load(work, (z, t + LANES))
        odd += simd.load(work, (x, t + LANES - x_lag)) * pair
    return float(simd.total(even + odd))


@inner
def add_dots(
    work: Floats, totals: Floats, factor: float, x: int, x_lag: int, y: int, rows: Ints
) -> None:
    """totals[i] += factor * dot(x, x_lag, y, rows[i]); four at a time, to fetch fewer rows."""
    last = len(rows) - 1
    for i in range(0, len(rows), 4):
        a, b, c, d = rows[i], rows[min(i + 1, last)], rows[min(i + 2, last)], rows[min(i + 3, last)]
        if a == b == c == d == ZERO:
            continue
        sums = simd.repeat(simd.spread(work, 0.0), 4)
        for t in range(0, work.shape[1], LANES):
            first = simd.load(work, (a, t)), simd.load(work, (b, t))
            second = simd.load(work, (c, t)), simd.load(work, (d, t))
            pair = simd.load(work, (x, t - x_lag)) * simd.load(work, (y, t))
            sums = simd.add_scaled(sums, pair, first + second)
        for place in range(min(4, len(rows) - i)):
            totals[i + place] += factor * simd.total(sums[place])


@inlined
def _in_order(values: simd.Lanes, direction: int) -> simd.Lanes:
    return values if direction > 0 else simd.flip(values)


@inner
def _scan(work: Floats, row: int, feedback: int, direction: int) -> None:
    """One lag: a prefix sum in three shifts. One multiply-add links a vector to the next."""
    carried, last = simd.spread(work, 0.0), work.shape[1] - LANES
    for step in range(0, work.shape[1], LANES):
        t = step if direction > 0 else last - step
        values = _in_order(simd.load(work, (row, t)), direction)
        links = _in_order(simd.load(work, (feedback, t - (direction > 0))), direction)
        values += links * simd.shift(values, 1, 0.0)
        links = links * simd.shift(links, 1, 1.0)
        values += links * simd.shift(values, 2, 0.0)
        links = links * simd.shift(links, 2, 1.0)
        values += links * simd.shift(values, 4, 0.0)
        links = links * simd.shift(links, 4, 1.0)
        simd.store(work, (row, t), _in_order(values + links * carried, direction))
        carried = simd.lane(values, LANES - 1) + simd.lane(links, LANES - 1) * carried


@inner
def _substitute(
    work: Floats, first: int, rows: int, feedback: int, lags: int, direction: int
) -> None:
    """More lags: forward substitution, a vector at a time. The rows share its links."""
    # From each session to each lane. The next vector's are written early, to be ready when read.
    links, length = simd.stack_matrix(_LINKS, LANES), work.shape[1]
    for step in range(-LANES, length, LANES):
        t = step if direction > 0 else length - LANES - step
        origin = t if direction > 0 else t + LANES - 1
        now = _MARGIN + _SOURCES * (step // LANES & 1)
        later, coming = 2 * _MARGIN + _SOURCES - now, origin + direction * LANES
        for lag in range(1, lags + 1):
            for lane in range(LANES):
                earlier = coming + lane - lag if direction > 0 else coming - lane
                link = simd.element(work, (feedback + lag - 1, earlier))
                links[np.uintp(later + lane - lag), lane] = link
        if step < 0:
            continue
        for row in range(first, first + rows):
            values = _in_order(simd.load(work, (row, t)), direction)
            for source in range(-lags, 0):
                known = simd.element(work, (row, origin + direction * source))
                values += known * simd.load(links, (now + source, 0))
            for source in range(LANES - 1):
                values += simd.lane(values, source) * simd.load(links, (now + source, 0))
            simd.store(work, (row, t), _in_order(values, direction))


@inner
def recurse(work: Floats, first: int, rows: int, feedback: int, lags: int, direction: int) -> None:
    """In each of the rows, y[t + lag] += feedback[lag - 1, t] * y[t], session by session.

    Run backward, it is the transpose: y[t] += feedback[lag - 1, t] * y[t + lag].
    """
    if lags > 1:
        _substitute(work, first, rows, feedback, lags, direction)
    elif lags:
        for row in range(first, first + rows):
            _scan(work, row, feedback, direction)
