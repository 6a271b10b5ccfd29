"""One window's fit: descents from several starts, the search among them, and its moments."""

import math

from volatility.arrays import Floats, Ints
from volatility.engine.compilation import entry, inner
from volatility.engine.general.coordinates import add_pulled_back, to_point, to_weights
from volatility.engine.general.derivatives import score_moments
from volatility.engine.general.descent import descend, is_chaotic
from volatility.engine.general.exploration import Plan, explore
from volatility.engine.general.layout import (
    APARCH,
    COUNTED,
    GED,
    SHOCK,
    STATE,
    TARGET,
    Layout,
)
from volatility.engine.general.likelihood import deviance
from volatility.engine.general.mean import SCALES, load_window, standardise
from volatility.engine.general.rows import FIRST_PLACE, dot, next_place
from volatility.engine.general.variance import SHARP, delta_of, early_state
from volatility.engine.inference import Terms, infer
from volatility.engine.newton import (
    LOWER,
    SHARE,
    UPPER,
    copy_point,
    face_of,
    persistence,
    solve_on_face,
)
from volatility.engine.search import DEGENERATE, UNVERIFIED, chooser
from volatility.engine.simd import keep_compact, stack_matrix, stack_vector

# One window's vectors, after its units, and its matrices. All are in standard units.
POINT, WEIGHTS, SUMMARY = range(SCALES + 1, SCALES + 4)
DEVIANCE, PRESAMPLE = range(2)
JACOBIAN, HESSIAN, PRODUCTS, DRIFT = range(4)

_ROUNDING = 0.3  # of the mean's standard error
_ROUNDING_FOR_ERRORS = 4  # times as wide, so that the curvature does not hang on a few shocks
_ROUNDING_ERROR = 0.03  # of deviance; where rounding matters more than this, it is narrowed
_NARROWINGS = 2
_SHIFTS = (0.0, -0.5, 0.5, -1.1, 1.1, -1.8, 1.8)  # of mu, in its standard errors
_SECOND_CHANCES, _SET_ASIDE = 6, 1e9
_COLLAPSED = 1e-6  # of the window's variance

_choose = chooser(deviance)


@entry
def prepare(
    work: Floats, layout: Layout, values: Floats, regressors: Floats, units: Floats, starts: Floats
) -> float:
    """Standardise a window, and put least squares in place of the starts' NaNs.

    Returns what `standardise` does.
    """
    if len(values) <= layout.held_back + layout.size:
        return math.nan
    slopes = stack_vector(layout.size)
    load_window(work, layout, values, regressors, stack_vector(layout.size))
    peak = standardise(work, len(values) - layout.held_back, layout, units, slopes)
    for index in range(len(starts)):
        for i in range(layout.columns):
            if math.isnan(starts[index, i]):
                starts[index, i] = slopes[i]
    return peak


@inner
def _rounding_width(work: Floats, count: int, layout: Layout) -> float:
    """|shock| puts a kink in the likelihood wherever the mean makes a shock 0."""
    if layout.omega == 0 or (layout.variance < APARCH and layout.distribution != GED):
        return SHARP
    variance, information, t = 1.0, 0.0, FIRST_PLACE
    for _ in range(count):
        information += 1 / (variance + 1e-6)
        variance = 0.94 * variance + 0.06 * work[SHOCK, t] * work[SHOCK, t]
        t = next_place(work, t)
    return _ROUNDING / math.sqrt(information)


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
    least, t = early_state(layout, point, _COLLAPSED)[0], FIRST_PLACE
    for _ in range(1, count):
        previous, t = t, next_place(work, t)
        if work[STATE, t] < least and work[TARGET, t] == work[TARGET, previous]:
            return True
    return False


@entry
def fit_window(
    work: Floats,
    count: int,
    peak: float,
    layouts: tuple[Layout, Layout],
    bounds: Floats,
    plan: Plan,
    vectors: Floats,
    matrices: Floats,
) -> None:
    """Fit a prepared window. The second layout holds the mean."""
    keep_compact()
    layout, held = layouts
    size, weights = layout.size, layout.weights
    point, hessian, jacobian = vectors[POINT], matrices[HESSIAN], matrices[JACOBIAN]
    room, trial, gradient = (
        stack_matrix(max(len(plan[0]), len(_SHIFTS)), size + 1),
        stack_vector(size),
        stack_vector(size),
    )
    widest = width = used = _rounding_width(work, count, layout)
    value, narrowings = UNVERIFIED, 0
    found = explore(
        bounds, (count, work, layout, jacobian, width, math.inf), held, plan, peak, room
    )
    for _ in range(len(room) + _SECOND_CHANCES + _NARROWINGS):
        problem = count, work, layout, jacobian, width, math.inf
        rounded, chosen = _choose(size, bounds, layout.omega, problem, room[:found], trial, hessian)
        if chosen < 0:
            break
        ceiling = math.inf if width == SHARP else -math.inf
        exact = deviance(trial, gradient, hessian, count, work, layout, jacobian, SHARP, ceiling)
        chaotic = is_chaotic(work, count, layout)
        if rounded == DEGENERATE or _has_collapsed(work, count, layout, trial):
            exact = rounded = DEGENERATE
        elif chaotic or math.isnan(rounded):
            if narrowings:
                break
            # It is no estimate, but the next best may be. Failing that, its polish goes on.
            room[chosen, size] += math.inf if chaotic else _SET_ASIDE
            continue
        if narrowings and not exact < value:
            break
        value, used, width = exact, width, width / 4
        copy_point(size, trial, point)
        # Below a delta of 1 the kinks are cusps, and mu has an optimum between many a pair.
        cusps = not narrowings and layout.constant and delta_of(layout, point) < 1
        if narrowings == _NARROWINGS or not (cusps or abs(exact - rounded) > _ROUNDING_ERROR):
            break
        narrower = count, work, layout, jacobian, width, math.inf
        found, narrowings = 0, narrowings + 1
        for index in range(len(_SHIFTS) if cusps and math.isfinite(value) else 1):
            copy_point(size, point, room[found])
            room[found, 0] += _SHIFTS[index] * widest / _ROUNDING
            found += descend(bounds, narrower, room[:0], room[found])[0]
    vectors[SUMMARY, DEVIANCE] = value
    if not math.isfinite(value):
        return
    if used != SHARP:
        # The curvature comes from the widest rounding under which the fit is still a peak.
        for width in (_ROUNDING_FOR_ERRORS * widest, widest, used):
            deviance(point, gradient, hessian, count, work, layout, jacobian, width, math.inf)
            if _is_convex(size, bounds, point, hessian):
                break
    products, drift = stack_matrix(weights, weights), stack_matrix(weights, weights)
    score_moments(work, layout, products, drift)
    add_pulled_back(size, jacobian, products, matrices[PRODUCTS])
    add_pulled_back(size, jacobian, drift, matrices[DRIFT])
    to_weights(layout, point, vectors[WEIGHTS])
    vectors[SUMMARY, PRESAMPLE] = dot(work, SHOCK, SHOCK, COUNTED) / count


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
