"""One window's fit: descents from several starts, the search among them, and its moments."""

import math

import numpy as np

from volatility.arrays import Floats, Ints
from volatility.engine.compilation import entry, inner
from volatility.engine.general.coordinates import add_pulled_back, to_point, to_weights
from volatility.engine.general.derivatives import score_moments
from volatility.engine.general.descent import descend
from volatility.engine.general.layout import (
    APARCH,
    COUNTED,
    GED,
    NO_LAG,
    SHOCK,
    STATE,
    TARGET,
    Layout,
)
from volatility.engine.general.likelihood import deviance
from volatility.engine.general.mean import SCALES, load_window, standardise
from volatility.engine.general.rows import dot
from volatility.engine.general.variance import SHARP, early_state
from volatility.engine.inference import Terms, infer
from volatility.engine.newton import (
    BOUND_ROWS,
    LOWER,
    SHARE,
    UPPER,
    copy_point,
    face_of,
    persistence,
    solve_on_face,
)
from volatility.engine.search import DEGENERATE, DOMINANT, WEAK_MEMORY, chooser, reacts
from volatility.engine.simd import stack_matrix, stack_vector

# One window's vectors, after its units, and its matrices. All are in standard units.
POINT, WEIGHTS, SUMMARY = range(SCALES + 1, SCALES + 4)
DEVIANCE, PRESAMPLE = range(2)
JACOBIAN, HESSIAN, PRODUCTS, DRIFT = range(4)

_ROUNDING = 0.3  # of the mean's standard error
_ROUNDING_FOR_ERRORS = 4  # times as wide, so that the curvature does not hang on a few shocks
_ROUNDING_ERROR = 0.03  # of deviance; where rounding matters more than this, it is narrowed
_NARROWINGS = 2
_COLLAPSED = 1e-6  # of the window's variance
_OTHER_MEMORY = 0.05  # of persistence

_choose = chooser(deviance)


@entry
def prepare(
    scratch: Floats,
    layout: Layout,
    values: Floats,
    regressors: Floats,
    units: Floats,
    starts: Floats,
) -> tuple[int, float]:
    """Standardise a window, and put least squares in place of the starts' NaNs.

    Returns the rows' length, and what `standardise` does.
    """
    if len(values) <= layout.held_back + layout.size:
        return 0, math.nan
    slopes = stack_vector(layout.size)
    length = load_window(scratch, layout, values, regressors, stack_vector(layout.size))
    peak = standardise(scratch[:, :length], len(values) - layout.held_back, layout, units, slopes)
    for index in range(len(starts)):
        for i in range(layout.columns):
            if math.isnan(starts[index, i]):
                starts[index, i] = slopes[i]
    return length, peak


@inner
def _rounding_width(work: Floats, count: int, layout: Layout) -> float:
    """|shock| puts a kink in the likelihood wherever the mean makes a shock 0."""
    if layout.omega == 0 or (layout.variance < APARCH and layout.distribution != GED):
        return SHARP
    variance, information = 1.0, 0.0
    for t in range(count):
        information += 1 / (variance + 1e-6)
        variance = 0.94 * variance + 0.06 * work[SHOCK, t] * work[SHOCK, t]
    return _ROUNDING / math.sqrt(information)


@inner
def _is_clear(size: int, bounds: Floats, candidates: Floats, worst_start: float) -> bool:
    """Whether the candidates react to shocks, agree on the memory and stand out from the starts."""
    least, most, flat = math.inf, -math.inf, True
    for index in range(len(candidates)):
        if not reacts(size, bounds, candidates[index]):
            return False
        memory = persistence(size, bounds, candidates[index])
        least, most = min(least, memory), max(most, memory)
        flat &= worst_start < candidates[index, size] + WEAK_MEMORY
    return not flat and most - least < _OTHER_MEMORY


@inner
def _borrow(layout: Layout, known: Floats, point: Floats, limits: Floats) -> None:
    """Give a start the best mean and distribution so far, and hold an ARMA mean there.

    A poor variance would send it to where its roots cancel, to fit the first shocks by accident.
    """
    best = 0
    for index in range(len(known)):
        best = index if known[index, layout.size] < known[best, layout.size] else best
    for i in range(layout.size):
        if i < layout.omega or 0 <= layout.tail <= i:
            point[i] = known[best, i]
        if layout.ar and layout.ma and layout.constant <= i < layout.omega:
            limits[LOWER, i] = limits[UPPER, i] = point[i]


@inner
def _is_convex(size: int, bounds: Floats, point: Floats, hessian: Floats) -> bool:
    """Along the point's face, and in the coordinates that have not dropped out."""
    held, spare = stack_vector(size), stack_matrix(size, size)
    integrated = face_of(size, bounds, point, held)
    for i in range(size):
        copy_point(size, hessian[i], spare[i])
        held[i] += hessian[i, i] == 0
    return solve_on_face(size, bounds, held, integrated, spare, spare[:0])


@inner
def _has_collapsed(work: Floats, count: int, layout: Layout, point: Floats) -> bool:
    """Whether a run of equal returns has all but extinguished the variance.

    Rounding, or EGARCH's own news, can stop such a fall short of any bound.
    """
    least = early_state(layout, point, _COLLAPSED)[0]
    for t in range(1, count):
        if work[STATE, t] < least and work[TARGET, t] == work[TARGET, t - 1]:
            return True
    return False


@entry
def fit_window(
    work: Floats,
    count: int,
    peak: float,
    layout: Layout,
    bounds: Floats,
    starts: Floats,
    means: int,
    always: int,
    vectors: Floats,
    matrices: Floats,
) -> None:
    """Fit a prepared window.

    Starts past the first `means` vary only the variance. Those past the first `always` are tried
    only where there is doubt.
    """
    size, weights = layout.size, layout.weights
    point, hessian, jacobian = vectors[POINT], matrices[HESSIAN], matrices[JACOBIAN]
    room, trial, gradient = (
        stack_matrix(len(starts), size + 1),
        stack_vector(size),
        stack_vector(size),
    )
    widest = width = used = _rounding_width(work, count, layout)
    value, limits = math.nan, stack_matrix(BOUND_ROWS, size)
    for narrowing in range(_NARROWINGS + 1):
        problem, found = (count, work, layout, jacobian, width, math.inf), np.intp(0)
        worst_start = -math.inf
        for index in range(1 if narrowing else len(starts)):
            known = room[:found]
            if index == always and peak < DOMINANT and _is_clear(size, bounds, known, worst_start):
                break
            copy_point(size, point if narrowing else starts[index], room[found])
            for row in range(BOUND_ROWS):
                copy_point(size, bounds[row], limits[row])
            if found and index >= means:
                _borrow(layout, known, room[found], limits)
            new, opening = descend(limits, problem, known, room[found])
            found += new
            if index >= means:
                worst_start = max(worst_start, opening)
        exact = rounded = _choose(size, bounds, layout.omega, problem, room[:found], trial, hessian)
        if math.isfinite(rounded):
            exact = deviance(
                trial, gradient, hessian, count, work, layout, jacobian, SHARP, -math.inf
            )
            if _has_collapsed(work, count, layout, trial):
                exact = rounded = DEGENERATE
        if narrowing and not exact < value:
            break
        value, used, width = exact, width, width / 4
        copy_point(size, trial, point)
        if not abs(exact - rounded) > _ROUNDING_ERROR:
            break
    vectors[SUMMARY, DEVIANCE] = value
    if not math.isfinite(value):
        return
    # The curvature comes from the widest rounding under which the fit is still a peak.
    for width in (_ROUNDING_FOR_ERRORS * widest, widest, used):
        deviance(point, gradient, hessian, count, work, layout, jacobian, width, math.inf)
        if used == SHARP or _is_convex(size, bounds, point, hessian):
            break
    products, drift = stack_matrix(weights, weights), stack_matrix(weights, weights)
    score_moments(work, layout, products, drift)
    add_pulled_back(size, jacobian, products, matrices[PRODUCTS])
    add_pulled_back(size, jacobian, drift, matrices[DRIFT])
    to_weights(layout, point, vectors[WEIGHTS])
    vectors[SUMMARY, PRESAMPLE] = dot(work, SHOCK, NO_LAG, SHOCK, COUNTED) / count


@entry
def to_points(layout: Layout, bounds: Floats, starts: Floats) -> None:
    """Turn rows of terms into feasible points."""
    for index in range(len(starts)):
        point = starts[index]
        to_point(layout, point)
        for i in range(layout.size):
            point[i] = min(max(point[i], bounds[LOWER, i]), bounds[UPPER, i])
        excess = max(persistence(layout.size, bounds, point), 1.0)
        for i in range(layout.size):
            point[i] /= excess if bounds[SHARE, i] else 1.0


@entry
def infer_windows(
    bounds: Floats, points: Floats, counts: Ints, matrices: Floats, terms: Terms, results: Floats
) -> None:
    """`infer` for each window."""
    for i in range(len(points)):
        moments = matrices[i, HESSIAN], matrices[i, PRODUCTS], matrices[i, DRIFT]
        own_terms = terms[0][i], terms[1][i]
        infer(points.shape[1], bounds, points[i], counts[i], moments, own_terms, results[i])
