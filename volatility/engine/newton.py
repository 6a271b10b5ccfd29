"""One Newton step within the bounds: a small quadratic programme, solved by active sets.

Every model's feasible set is a box, cut by one limit: the persistence, a weighted sum of the
coordinates, is at most 1. `bounds` has a column for each coordinate, and these rows:
    LOWER, UPPER  equal for a coordinate that never moves
    SHARE         its weight in the persistence
    REACTS        1 if it makes the variance respond to shocks

A face of that set is `held`, which is 1 for the coordinates that stay where they are, and
`integrated`, which keeps the persistence at 1. Where `size` is a constant, numba compiles for it.
"""

from volatility.arrays import Floats
from volatility.engine.compilation import inlined, inner
from volatility.engine.simd import stack_matrix, stack_vector

LOWER, UPPER, SHARE, REACTS, BOUND_ROWS = range(5)
ON_BOUND = 1e-14  # how far rounding can leave a persistence of 1 from 1

_FLAT = 1e-11  # a pivot this small beside its diagonal entry is rounding error


@inlined
def copy_point(size: int, source: Floats, target: Floats) -> None:
    """target[:size] = source[:size], without numba's costly general slice assignment."""
    for i in range(size):
        target[i] = source[i]


@inlined
def persistence(size: int, bounds: Floats, point: Floats) -> float:
    """The sum that may not pass 1."""
    total = 0.0
    for i in range(size):
        total += bounds[SHARE, i] * point[i]
    return total


@inlined
def face_of(size: int, bounds: Floats, point: Floats, held: Floats) -> bool:
    """Mark the coordinates that lie on a bound. Returns whether the point is integrated."""
    for i in range(size):
        held[i] = point[i] <= bounds[LOWER, i] or point[i] >= bounds[UPPER, i]
    return persistence(size, bounds, point) > 1 - ON_BOUND


@inlined
def _dependent(size: int, bounds: Floats, held: Floats) -> int:
    """The coordinate that gives way to the others when the persistence is held at 1."""
    for i in range(size):
        if bounds[SHARE, i] > 0 and not held[i]:
            return i
    return 0


@inner
def solve_on_face(
    size: int, bounds: Floats, held: Floats, integrated: bool, matrix: Floats, rows: Floats
) -> bool:
    """Replace each row b by the x along the face that minimises x'Mx / 2 - b'x.

    Returns whether M is positive definite along the face. Where it is not, its diagonal is raised
    in place until it is, which turns negative curvature into as much positive curvature.
    """
    ties, scaled = stack_vector(size), stack_vector(size)
    factor, pivots = stack_matrix(size, size), stack_vector(size)  # M = L D L', and 1 / D
    dependent = 0
    if integrated:
        dependent = _dependent(size, bounds, held)
        for i in range(size):
            ties[i] = bounds[SHARE, i] / bounds[SHARE, dependent]
    definite = True
    for i in range(size):
        if held[i] or (integrated and i == dependent):
            continue
        tied = matrix[i, dependent] - ties[i] * matrix[dependent, dependent]
        pivot = diagonal = matrix[i, i] - ties[i] * (matrix[dependent, i] + tied)
        for j in range(i):
            cell = matrix[i, j] - ties[i] * matrix[dependent, j] - ties[j] * tied
            for k in range(j):
                cell -= scaled[k] * factor[j, k]
            scaled[j] = cell
            factor[i, j] = cell * pivots[j]
            pivot -= cell * factor[i, j]
        least = _FLAT * (abs(diagonal) + 1)
        if not pivot > least:
            definite = False
            raised = max(-pivot, 2 * least)
            matrix[i, i] += raised - pivot
            pivot = raised
        pivots[i] = 1 / pivot

    for row in range(len(rows)):
        for i in range(size):
            scaled[i] = rows[row, i] - ties[i] * rows[row, dependent]
            for j in range(i):
                scaled[i] -= factor[i, j] * scaled[j]
        given = 0.0
        for i in range(size - 1, -1, -1):
            cell = scaled[i] * pivots[i]
            for j in range(i + 1, size):
                cell -= factor[j, i] * rows[row, j]
            rows[row, i] = cell
            given += ties[i] * cell
        rows[row, dependent] -= given
    return definite


@inlined
def _first_bound(
    size: int, bounds: Floats, integrated: bool, point: Floats, move: Floats
) -> tuple[float, int]:
    """How much of the move is feasible, and what stops it: a coordinate, `size` or -1."""
    length, bound = 1.0, -1
    for i in range(size):
        room = bounds[LOWER if move[i] < 0 else UPPER, i] - point[i]
        if abs(room) < length * abs(move[i]):
            length, bound = room / move[i], i
    room = max(1 - persistence(size, bounds, point), 0.0)
    growth = persistence(size, bounds, move)
    if not integrated and room < length * growth:
        length, bound = room / growth, size
    return length, bound


@inlined
def _bound_to_leave(
    size: int, bounds: Floats, held: Floats, integrated: bool, point: Floats, slope: Floats
) -> int:
    """The bound whose Lagrange multiplier has the wrong sign by most, or -1."""
    worst, bound, price = 0.0, -1, 0.0
    if integrated:
        dependent = _dependent(size, bounds, held)
        price = -slope[dependent] / bounds[SHARE, dependent]
        if price < 0:
            worst, bound = price, size
    for i in range(size):
        if held[i] and bounds[LOWER, i] < bounds[UPPER, i]:
            at_top = point[i] >= bounds[UPPER, i]
            multiplier = -slope[i] if at_top else slope[i] + price * bounds[SHARE, i]
            if multiplier < worst:
                worst, bound = multiplier, i
    return bound


@inner
def newton_step(
    size: int, bounds: Floats, point: Floats, gradient: Floats, hessian: Floats, target: Floats
) -> tuple[float, bool]:
    """Set `target` to the feasible minimum of the quadratic model around `point`.

    Returns the fall in deviance that the model predicts, and whether the model was convex. The
    fall is zero exactly where the Karush-Kuhn-Tucker conditions hold, and measures the distance
    from them in squared standard errors.
    """
    model, slope, moves = stack_matrix(size, size), stack_vector(size), stack_matrix(1, size)
    move, held = moves[0], stack_vector(size)
    for i in range(size):
        copy_point(size, hessian[i], model[i])
    copy_point(size, point, target)
    copy_point(size, gradient, slope)
    integrated = face_of(size, bounds, point, held)
    convex, gain = True, 0.0
    for _ in range(4 + 2 * size):
        for i in range(size):
            move[i] = -slope[i]
        convex &= solve_on_face(size, bounds, held, integrated, model, moves)
        length, bound = _first_bound(size, bounds, integrated, target, move)
        for i in range(size):
            gain -= length * (1 - length / 2) * slope[i] * move[i]
            target[i] = min(max(target[i] + length * move[i], bounds[LOWER, i]), bounds[UPPER, i])
            for j in range(size):
                slope[i] += length * model[i, j] * move[j]
        if bound < 0:
            bound = _bound_to_leave(size, bounds, held, integrated, target, slope)
            if bound < 0:
                break
        elif bound < size:
            target[bound] = bounds[LOWER if move[bound] < 0 else UPPER, bound]
        if bound < size:
            held[bound] = 1 - held[bound]
        else:
            integrated = not integrated
    else:
        gain = max(gain, 1.0)  # an unfinished programme proves nothing
    if integrated:
        dependent = _dependent(size, bounds, held)
        target[dependent] = 0.0
        room = max(1 - persistence(size, bounds, target), 0.0)
        target[dependent] = room / bounds[SHARE, dependent]
    return gain, convex
