"""The mean equation: ARIMA and ADL are both a regression with moving-average errors."""

import math
from typing import Any

import numpy as np

from volatility.arrays import Floats
from volatility.engine.compilation import inlined, inner
from volatility.engine.general.layout import (
    COLUMNS,
    COUNTED,
    FORWARD,
    NO_LAG,
    ONE_ROW,
    ONES,
    SHOCK,
    SHOCK_ADJOINT,
    STATE_ADJOINT,
    TARGET,
    ZERO,
    Layout,
)
from volatility.engine.general.rows import LANES, add_product, dot, fill, recurse
from volatility.engine.newton import BOUND_ROWS, solve_on_face
from volatility.engine.simd import stack_matrix, stack_vector
from volatility.engine.standardise import centre_and_scale

# The rows of a window's units. Each has the regression's columns, and then its target.
CENTRES, SCALES = range(2)

_NOISE = 1e-10  # a part of the data this small is rounding error
_FREE: Any = np.False_  # not integrated; numba would compile the solver anew for Python's False


@inlined
def _difference(d: int, newest: float, previous: float, earlier: float) -> float:
    if d == 0:
        return newest
    return newest - previous if d == 1 else (newest - previous) - (previous - earlier)


@inner
def load_window(
    scratch: Floats, layout: Layout, values: Floats, regressors: Floats, ahead: Floats
) -> int:
    """Difference and lag a window that is longer than is held back. Returns its padded length.

    The next session follows, with a value of 0: its shock is then minus its expectation.
    """
    first, end, d = layout.held_back, len(values), layout.d
    count = end - first
    for row in (STATE_ADJOINT, SHOCK_ADJOINT):  # which are read past their end
        fill(scratch, row, 0.0)
    length = (count + layout.memory + 2 * LANES) // (2 * LANES) * (2 * LANES)
    work = scratch[:, :length]
    fill(work, ONES, 1.0)
    fill(work, COUNTED, 1.0)
    for t in range(count, length):
        work[COUNTED, t] = 0.0
    for column in range(-1, layout.columns):
        row, lag = COLUMNS + column, column + 1 - layout.constant
        if column < 0:
            row, lag = TARGET, 0
        intercept = column == 0 and layout.constant > 0
        fill(work, row, 1.0 if intercept else 0.0)
        if lag > layout.ar:
            x = lag - layout.ar - 1
            for t in range(first, end + 1):
                newest = regressors[t, x] if t < end else ahead[x]
                previous, earlier = regressors[max(t - 1, 0), x], regressors[max(t - 2, 0), x]
                work[row, t - first] = _difference(d, newest, previous, earlier)
        elif not intercept:
            for t in range(first - lag, end + 1 - lag):
                newest = values[t] if t < end else 0.0
                previous, earlier = values[max(t - 1, 0)], values[max(t - 2, 0)]
                work[row, t + lag - first] = _difference(d, newest, previous, earlier)
    return length


@inner
def _subtract_columns(work: Floats, layout: Layout, slopes: Floats) -> None:
    add_product(work, SHOCK, ZERO, 1.0, TARGET, NO_LAG, ONES, NO_LAG)
    for column in range(layout.columns):
        add_product(work, SHOCK, SHOCK, -slopes[column], COLUMNS + column, NO_LAG, ONES, NO_LAG)


@inner
def find_shocks(work: Floats, layout: Layout, weights: Floats) -> None:
    """What the mean leaves unexplained. Shocks before the window are 0."""
    _subtract_columns(work, layout, weights)
    for lag in range(layout.ma):
        fill(work, layout.ma_feedback + lag, -weights[layout.columns + lag])
    recurse(work, SHOCK, ONE_ROW, layout.ma_feedback, layout.ma, FORWARD)


@inner
def _rescale(work: Floats, row: int, centre: float, factor: float) -> None:
    add_product(work, row, row, -centre, ONES, NO_LAG, ONES, NO_LAG)
    add_product(work, row, ZERO, factor, row, NO_LAG, COUNTED, NO_LAG)


@inner
def standardise(work: Floats, count: int, layout: Layout, units: Floats, slopes: Floats) -> float:
    """Rescale the regression so that its least-squares shocks have a mean square of 1.

    Fills the units, those shocks and their slopes. Returns the largest shock's share of the sum of
    squares, or NaN if the window is degenerate or its columns are not distinct.
    """
    columns, constant = layout.columns, layout.constant > 0
    centre, scale, _ = centre_and_scale(work[TARGET, :count], constant)
    _rescale(work, TARGET, centre, 1 / scale)
    units[CENTRES, columns] = centre
    gram, solution = stack_matrix(columns, columns), stack_matrix(1, columns)
    for i in range(columns):
        row = COLUMNS + i
        # Uncentred, a price level's lags would be all but the intercept again.
        offset = dot(work, row, NO_LAG, COUNTED, COUNTED) / count if constant and i > 0 else 0.0
        _rescale(work, row, offset, 1.0)
        size = math.sqrt(dot(work, row, NO_LAG, row, COUNTED) / count)
        _rescale(work, row, 0.0, 1 / size if size > _NOISE * abs(offset) else math.nan)
        units[CENTRES, i], units[SCALES, i] = offset, size
        solution[0, i] = dot(work, row, NO_LAG, TARGET, COUNTED) / count
        for j in range(i + 1):
            gram[i, j] = gram[j, i] = dot(work, row, NO_LAG, COLUMNS + j, COUNTED) / count
    unbounded, held = stack_matrix(BOUND_ROWS, columns), stack_vector(columns)
    if columns and not solve_on_face(columns, unbounded, held, _FREE, gram, solution):
        return math.nan
    _subtract_columns(work, layout, solution[0])
    _, left, peak = centre_and_scale(work[SHOCK, :count], constant)
    unit = units[SCALES, columns] = left * scale
    if not unit > _NOISE * (scale + abs(centre)):
        return math.nan
    _rescale(work, TARGET, 0.0, 1 / left)
    _rescale(work, SHOCK, 0.0, 1 / left)
    for i in range(columns):
        slopes[i] = solution[0, i] / left
        if layout.constant <= i < layout.constant + layout.ar:  # keep the ar terms as they are
            _rescale(work, COLUMNS + i, 0.0, units[SCALES, i] / unit)
            slopes[i] *= unit / units[SCALES, i]
            units[SCALES, i] = unit
    return peak
