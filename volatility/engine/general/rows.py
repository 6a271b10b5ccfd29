"""Arithmetic on whole rows of the scratch space.

A row is cut into eight stretches of sessions, one in each lane, so the session before is the vector
before. Margins at both ends take the neighbouring stretches' sessions. A row is padded past the
window's end: the row COUNTED is 1 for the window's sessions and 0 for that padding.
"""

from typing import Any

import numpy as np

from volatility.arrays import Floats, Ints
from volatility.engine import simd
from volatility.engine.compilation import inlined, inner
from volatility.engine.general.layout import TINIES
from volatility.engine.windows import aligned_zeros

LANES = 8
TINY = 1e-100  # in place of 0, it keeps a fading recursion from reaching slow subnormal numbers
FIRST_PLACE: Any = np.intp(0)  # numba would compile `next_place` anew for Python's 0
PAST_LONGEST_LAG = 24
_MARGIN = PAST_LONGEST_LAG * LANES


def row_lengths(sessions: Ints) -> Ints:
    """Room for each window and the sessions that it reaches, in a multiple of four vectors."""
    return np.maximum(((sessions + PAST_LONGEST_LAG) // (4 * LANES) + 1) * 4 * LANES, _MARGIN)


def scratch_rows(rows: int, lengths: Ints) -> Floats:
    """Room for rows of any of the lengths. An odd number of vectors apart, rows share no set of
    the processor's cache."""
    length = int(lengths.max(initial=0)) + 2 * _MARGIN + LANES
    return aligned_zeros(rows * length, np.float64).reshape(rows, length)[:, _MARGIN:]


def in_order(rows: Floats, count: int) -> Floats:
    """A copy of the rows' first sessions, oldest first."""
    return rows.take(np.arange(rows.shape[-1]).reshape(-1, LANES).T.ravel()[:count], axis=-1)


@inner
def copy_in_order(work: Floats, row: int, target: Floats) -> None:
    """Fill `target` with the row's first sessions, oldest first."""
    simd.keep_compact()
    steps = work.shape[1] // LANES
    for stretch in range(LANES):
        for step in range(min(steps, len(target) - stretch * steps)):
            target[np.uintp(stretch * steps + step)] = work[row, np.uintp(step * LANES + stretch)]


@inlined
def place_of(work: Floats, session: int) -> int:
    """Where a session is in its row."""
    steps = work.shape[1] // LANES
    return int(session % steps * LANES + session // steps)


@inlined
def next_place(work: Floats, place: int) -> int:
    """Where the session after the one at `place` is."""
    return place + LANES if place + LANES < work.shape[1] else place % LANES + 1


@inlined
def pass_on(values: simd.Lanes, direction: int) -> simd.Lanes:
    """Each stretch's value, moved to the next stretch in that direction. Zero enters."""
    if direction > 0:
        return simd.shift(values, 1, 0.0)
    return simd.advance(values, simd.if_positive(values, 0.0, 0.0))


@inner
def fill_margin(work: Floats, row: int, lag: int) -> None:
    """Let the row be read at this lag, or at a lead if it is negative."""
    simd.keep_compact()
    length = work.shape[1]
    for step in range(abs(lag)):
        t = -LANES * (step + 1) if lag > 0 else length + LANES * step
        inside = t + length if lag > 0 else t - length
        simd.store(work, (row, t), pass_on(simd.load(work, (row, inside)), lag))


@inner
def fill(work: Floats, target: int, value: float) -> None:
    """target = value."""
    simd.keep_compact()
    for t in range(0, work.shape[1], LANES):
        simd.store(work, (target, t), simd.spread(work, value))


@inlined
def _load(work: Floats, row: int, lag: int, t: int) -> simd.Lanes:
    """A constant row is read at its start, which stays in the processor's nearest cache."""
    return simd.load(work, (row, (t - LANES * lag) * (row > TINIES)))


@inner
def add_product(
    work: Floats, target: int, base: int, factor: float, x: int, x_lag: int, y: int, y_lag: int
) -> None:
    """target[t] = base[t] + factor * x[t - x_lag] * y[t - y_lag]."""
    simd.keep_compact()
    fill_margin(work, x, x_lag)
    fill_margin(work, y, y_lag)
    for t in range(0, work.shape[1], LANES):
        product = _load(work, x, x_lag, t) * _load(work, y, y_lag, t)
        simd.store(work, (target, t), _load(work, base, 0, t) + factor * product)


@inner
def dot(work: Floats, x: int, y: int, z: int) -> float:
    """The sum of x[t] * y[t] * z[t]."""
    simd.keep_compact()
    even = odd = simd.spread(work, 0.0)
    for t in range(0, work.shape[1], 2 * LANES):
        pair = simd.load(work, (y, t)) * simd.load(work, (z, t))
        even += simd.load(work, (x, t)) * pair
        pair = simd.load(work, (y, t + LANES)) * simd.load(work, (z, t + LANES))
        odd += simd.load(work, (x, t + LANES)) * pair
    return float(simd.total(even + odd))


@inlined
def load_four(work: Floats, rows: tuple[int, int, int, int], t: int) -> simd.Bundle:
    """The vector at t in each of the rows."""
    first = simd.load(work, (rows[0], t)), simd.load(work, (rows[1], t))
    return first + (simd.load(work, (rows[2], t)), simd.load(work, (rows[3], t)))  # noqa: RUF005


@inlined
def load_run(work: Floats, row: int, t: int) -> simd.Bundle:
    """Four vectors of a row, from t on."""
    return (
        simd.load(work, (row, t)),
        simd.load(work, (row, t + LANES)),
        simd.load(work, (row, t + 2 * LANES)),
        simd.load(work, (row, t + 3 * LANES)),
    )


@inlined
def store_run(work: Floats, row: int, t: int, run: simd.Bundle) -> None:
    """The reverse of `load_run`."""
    simd.store(work, (row, t), run[0])
    simd.store(work, (row, t + LANES), run[1])
    simd.store(work, (row, t + 2 * LANES), run[2])
    simd.store(work, (row, t + 3 * LANES), run[3])


@inlined
def _line(tile: Ints, index: int) -> tuple[int, int, int, int]:
    return tile[index, 0], tile[index, 1], tile[index, 2], tile[index, 3]


@inlined
def _pair(work: Floats, factors: tuple[int, int, int, int], t: int) -> simd.Lanes:
    x, lag, y, _ = factors
    return simd.load(work, (x, t - LANES * lag)) * simd.load(work, (y, t))


@inner
def add_tiles(work: Floats, tiles: Ints, totals: Floats) -> None:
    """Add sums of three rows' products to cells of `totals`, as models/tiles.py lays them out."""
    simd.keep_compact()
    sums = simd.stack_matrix(16, LANES)
    for index in range(len(tiles)):
        tile = tiles[index]
        a, b, c, d = _line(tile, 0), _line(tile, 1), _line(tile, 2), _line(tile, 3)
        by_a = by_b = by_c = by_d = simd.repeat(simd.spread(work, 0.0), 4)
        for t in range(0, work.shape[1], LANES):
            thirds = load_four(work, (a[3], b[3], c[3], d[3]), t)
            by_a = simd.add_scaled(by_a, _pair(work, a, t), thirds)
            by_b = simd.add_scaled(by_b, _pair(work, b, t), thirds)
            by_c = simd.add_scaled(by_c, _pair(work, c, t), thirds)
            by_d = simd.add_scaled(by_d, _pair(work, d, t), thirds)
        for cell, vector in enumerate(by_a + by_b + by_c + by_d):
            simd.store(sums, (cell, 0), vector)
        for cell in range(16):
            row, column, halves, _ = _line(tile, 4 + cell)
            if halves:
                totals[row, column] += halves / 2 * simd.total(simd.load(sums, (cell, 0)))
