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
    SPARE,
    TARGET,
    TINIES,
    ZERO,
    Layout,
)
from volatility.engine.general.recursion import recurse
from volatility.engine.general.rows import TINY, add_product, dot, fill
from volatility.engine.newton import BOUND_ROWS, solve_on_face
from volatility.engine.simd import keep_compact, spread, stack_matrix, stack_vector, store
from volatility.engine.standardise import centre_and_scale, cut_into_stretches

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
    work: Floats, layout: Layout, values: Floats, regressors: Floats, ahead: Floats
) -> None:
    """Difference and lag a window that is longer than is held back, with its sessions in order.

    The next session follows, with a value of 0: its shock is then minus its expectation.
    """
    keep_compact()
    first, end, d = layout.held_back, len(values), layout.d
    fill(work, ONES, 1.0)
    fill(work, TINIES, TINY)
    fill(work, COUNTED, 1.0)
    for t in range(end - first, work.shape[1]):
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


@inner
def cut_window(work: Floats, layout: Layout) -> None:
    """Cut the rows of a loaded window into stretches."""
    for index in range(-3, layout.columns):
        row = (COUNTED, TARGET, SHOCK)[index] if index < 0 else COLUMNS + index
        cut_into_stretches(work[row], 0.0, 1.0, work[SPARE])
        add_product(work, row, ZERO, 1.0, SPARE, NO_LAG, ONES, NO_LAG)


@inner
def _subtract_columns(work: Floats, layout: Layout, slopes: Floats) -> None:
    if not layout.columns:
        add_product(work, SHOCK, ZERO, 1.0, TARGET, NO_LAG, ONES, NO_LAG)
    for column in range(layout.columns):
        so_far, row = SHOCK if column else TARGET, COLUMNS + column
        add_product(work, SHOCK, so_far, -slopes[column], row, NO_LAG, ONES, NO_LAG)


@inner
def find_shocks(work: Floats, layout: Layout, weights: Floats) -> None:
    """What the mean leaves unexplained. Shocks before the window are 0."""
    _subtract_columns(work, layout, weights)
    for lag in range(layout.ma):
        store(work, (layout.ma_feedback[0] + lag, 0), spread(work, -weights[layout.columns + lag]))
    recurse(work, SHOCK, ONE_ROW, layout.ma_feedback, FORWARD)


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
    keep_compact()
    columns, constant = layout.columns, layout.constant > 0
    centre, scale, _ = centre_and_scale(work[TARGET, :count], constant)
    _rescale(work, TARGET, centre, 1 / scale)
    units[CENTRES, columns] = centre
    gram, solution = stack_matrix(columns, columns), stack_matrix(1, columns)
    for i in range(columns):
        row = COLUMNS + i
        # Uncentred, a price level's lags would be all but the intercept again.
        offset = dot(work, row, COUNTED, COUNTED) / count if constant and i > 0 else 0.0
        _rescale(work, row, offset, 1.0)
        size = math.sqrt(dot(work, row, row, COUNTED) / count)
        _rescale(work, row, 0.0, 1 / size if size > _NOISE * abs(offset) else math.nan)
        units[CENTRES, i], units[SCALES, i] = offset, size
        solution[0, i] = dot(work, row, TARGET, COUNTED) / count
        for j in range(i + 1):
            gram[i, j] = gram[j, i] = dot(work, row, COLUMNS + j, COUNTED) / count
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
