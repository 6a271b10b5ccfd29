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
    ONE_LAG,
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
from volatility.engine.general.rows import (
    LANES,
    TINY,
    add_product,
    add_tiles,
    copy_in_order,
    dot,
    fill,
    load_run,
    store_run,
)
from volatility.engine.newton import BOUND_ROWS, solve_on_face
from volatility.engine.simd import (
    add_scaled,
    if_positive,
    keep_compact,
    load,
    positions,
    spread,
    stack_matrix,
    stack_vector,
    store,
)
from volatility.engine.standardise import centre_and_scale, cut_into_stretches

# The rows of a window's units. Each has the regression's columns, and then its target.
CENTRES, SCALES = range(2)

_NOISE = 1e-10  # a part of the data this small is rounding error
_FREE: Any = np.False_  # not integrated; numba would compile the solver anew for Python's False


@inlined
def _difference(d: int, series: Floats, t: int, newest: float) -> float:
    if d == 0:
        return newest
    change = newest - series[t - 1]
    return float(change if d == 1 else change - (series[t - 1] - series[t - 2]))


@inner
def _load_row(work: Floats, layout: Layout, row: int, series: Floats, ahead: float) -> None:
    keep_compact()
    first, d, end = layout.held_back, layout.d, len(series)
    fill(work, SPARE, 0.0)
    for t in range(first, end):
        work[SPARE, np.uintp(t - first)] = _difference(d, series, t, series[np.uintp(t)])
    work[SPARE, end - first] = _difference(d, series, end, ahead)
    cut_into_stretches(work[SPARE], 0.0, 1.0, work[row])


@inner
def load_window(
    work: Floats, layout: Layout, values: Floats, regressors: Floats, ahead: Floats
) -> None:
    """Difference and lag a window that is longer than is held back.

    The next session follows, with a value of 0: its shock is then minus its expectation.
    """
    keep_compact()
    first, lagged = layout.held_back, COLUMNS + layout.constant
    fill(work, ONES, 1.0)
    fill(work, TINIES, TINY)
    left = (len(values) - first) - positions(work) * (work.shape[1] // LANES)
    for t in range(0, work.shape[1], LANES):
        store(work, (COUNTED, t), if_positive(left - t // LANES, 1.0, 0.0))
    _load_row(work, layout, TARGET, values, 0.0)
    if layout.constant:
        fill(work, COLUMNS, 1.0)
    for lag in range(layout.ar):
        newer, t = lagged + lag - 1 if lag else TARGET, first - lag - 1
        add_product(work, lagged + lag, ZERO, 1.0, newer, ONE_LAG, ONES, NO_LAG)
        work[lagged + lag, 0] = _difference(layout.d, values, t, values[t])
    for x in range(layout.columns - layout.constant - layout.ar):
        _load_row(work, layout, lagged + layout.ar + x, regressors[:, x], ahead[x])


@inner
def _subtract_columns(work: Floats, layout: Layout, slopes: Floats) -> None:
    keep_compact()
    for t in range(0, work.shape[1], 4 * LANES):
        shocks = load_run(work, TARGET, t)
        for column in range(layout.columns):
            shocks = add_scaled(shocks, -slopes[column], load_run(work, COLUMNS + column, t))
        store_run(work, SHOCK, t, shocks)


@inner
def find_shocks(work: Floats, layout: Layout, weights: Floats) -> None:
    """What the mean leaves unexplained. Shocks before the window are 0."""
    _subtract_columns(work, layout, weights)
    for lag in range(layout.ma):
        store(work, (layout.ma_feedback[0] + lag, 0), spread(work, -weights[layout.columns + lag]))
    recurse(work, SHOCK, ONE_ROW, layout.ma_feedback, FORWARD)


@inner
def _rescale(work: Floats, row: int, centre: float, factor: float) -> None:
    keep_compact()
    for t in range(0, work.shape[1], LANES):
        store(work, (row, t), (load(work, (row, t)) - centre) * factor * load(work, (COUNTED, t)))


@inner
def _moments(work: Floats, row: int, count: int, layout: Layout) -> tuple[float, float, float]:
    copy_in_order(work, row, work[SPARE, :count])
    return centre_and_scale(work[SPARE, :count], layout.constant > 0)


@inner
def standardise(work: Floats, count: int, layout: Layout, units: Floats, slopes: Floats) -> float:
    """Rescale the regression so that its least-squares shocks have a mean square of 1.

    Fills the units, those shocks and their slopes. Returns the largest shock's share of the sum of
    squares, or NaN if the window is degenerate or its columns are not distinct.
    """
    keep_compact()
    columns, constant = layout.columns, layout.constant > 0
    centre, scale, _ = _moments(work, TARGET, count, layout)
    _rescale(work, TARGET, centre, 1 / scale)
    units[CENTRES, columns] = centre
    gram = stack_matrix(columns + 1, columns + 1)  # the last row is the target's
    for i in range(columns):
        row = COLUMNS + i
        # Uncentred, a price level's lags would be all but the intercept again.
        offset = dot(work, row, COUNTED, COUNTED) / count if constant and i > 0 else 0.0
        _rescale(work, row, offset, 1.0)
        size = math.sqrt(dot(work, row, row, COUNTED) / count)
        _rescale(work, row, 0.0, 1 / size if size > _NOISE * abs(offset) else math.nan)
        units[CENTRES, i], units[SCALES, i] = offset, size
    add_tiles(work, layout.column_tiles, gram)
    for i in range(columns + 1):
        for j in range(i + 1):
            gram[i, j] = gram[j, i] = gram[i, j] / count
    solution = gram[columns:]
    unbounded, held = stack_matrix(BOUND_ROWS, columns), stack_vector(columns)
    if columns and not solve_on_face(columns, unbounded, held, _FREE, gram, solution):
        return math.nan
    _subtract_columns(work, layout, solution[0])
    _, left, peak = _moments(work, SHOCK, count, layout)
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
