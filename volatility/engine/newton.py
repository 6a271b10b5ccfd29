"""One Newton step within the bounds: a small quadratic programme, solved by active sets."""

from volatility.arrays import Floats
from volatility.engine.compilation import inlined, inner
from volatility.engine.parameters import (
    ALPHA,
    ALPHA_PLUS_GAMMA,
    BETA,
    INTEGRATED,
    LOWER,
    SIZE,
    UPPER,
    copy_point,
    face_of,
    holds,
    persistence,
)
from volatility.engine.simd import stack_matrix, stack_vector

_FLAT = 1e-11  # a pivot this small beside its diagonal entry is rounding error
_MAX_FACES = 16


@inlined
def _dependent(face: int, shares: Floats) -> int:
    """The coordinate that gives way to the others when the persistence is held at 1."""
    if shares[BETA] > 0 and not holds(face, BETA):
        return BETA
    return ALPHA_PLUS_GAMMA if holds(face, ALPHA) else ALPHA


@inner
def solve_on_face(matrix: Floats, face: int, shares: Floats, rows: Floats) -> bool:
    """Replace each row b by the x along the face that minimises x'Mx / 2 - b'x.

    Returns whether M is positive definite along the face. Where it is not, its diagonal is raised
    in place until it is, which turns negative curvature into as much positive curvature.
    """
    dependent = _dependent(face, shares)
    ties = stack_vector(SIZE)
    if face & INTEGRATED:
        face |= 1 << dependent
        for i in range(SIZE):
            ties[i] = shares[i] / shares[dependent]
    factor, pivots = stack_matrix(SIZE, SIZE), stack_vector(SIZE)  # M = L D L', and 1 / D
    scaled = stack_vector(SIZE)
    definite = True
    for i in range(SIZE):
        if holds(face, i):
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
        for i in range(SIZE):
            scaled[i] = rows[row, i] - ties[i] * rows[row, dependent]
            for j in range(i):
                scaled[i] -= factor[i, j] * scaled[j]
        given = 0.0
        for i in range(SIZE - 1, -1, -1):
            cell = scaled[i] * pivots[i]
            for j in range(i + 1, SIZE):
                cell -= factor[j, i] * rows[row, j]
            rows[row, i] = cell
            given += ties[i] * cell
        rows[row, dependent] -= given
    return definite


@inlined
def _first_bound(point: Floats, move: Floats, face: int, shares: Floats) -> tuple[float, int]:
    """How much of the move is feasible, and the bound that stops it (-1 for none)."""
    length, bound = 1.0, -1
    for i in range(SIZE):
        room = (LOWER[i] if move[i] < 0 else UPPER[i]) - point[i]
        if abs(room) < length * abs(move[i]):
            length, bound = room / move[i], i
    room, growth = max(1 - persistence(point, shares), 0.0), persistence(move, shares)
    if not face & INTEGRATED and room < length * growth:
        length, bound = room / growth, SIZE
    return length, bound


@inlined
def _bound_to_leave(point: Floats, slope: Floats, face: int, unused: int, shares: Floats) -> int:
    """The bound whose Lagrange multiplier has the wrong sign by most, or -1."""
    price = 0.0
    if face & INTEGRATED:
        price = -slope[_dependent(face, shares)] / shares[_dependent(face, shares)]
    worst, bound = (price, SIZE) if price < 0 else (0.0, -1)
    for i in range(SIZE):
        if holds(face & ~unused, i):
            multiplier = -slope[i] if point[i] >= UPPER[i] else slope[i] + price * shares[i]
            if multiplier < worst:
                worst, bound = multiplier, i
    return bound


@inner
def newton_step(
    point: Floats, gradient: Floats, hessian: Floats, unused: int, shares: Floats, target: Floats
) -> tuple[float, bool]:
    """Set `target` to the feasible minimum of the quadratic model around `point`.

    Returns the fall in deviance that the model predicts, and whether the model was convex. The
    fall is zero exactly where the Karush-Kuhn-Tucker conditions hold, and measures the distance
    from them in squared standard errors. Coordinates in the mask `unused` do not move.
    """
    model, slope, moves = stack_matrix(SIZE, SIZE), stack_vector(SIZE), stack_matrix(1, SIZE)
    move = moves[0]
    for i in range(SIZE):
        copy_point(hessian[i], model[i])
    copy_point(point, target)
    copy_point(gradient, slope)
    face = face_of(point, shares) | unused
    convex, gain = True, 0.0
    for _ in range(_MAX_FACES):
        for i in range(SIZE):
            move[i] = -slope[i]
        convex &= solve_on_face(model, face, shares, moves)
        length, bound = _first_bound(target, move, face, shares)
        for i in range(SIZE):
            gain -= length * (1 - length / 2) * slope[i] * move[i]
            target[i] = min(max(target[i] + length * move[i], LOWER[i]), UPPER[i])
            for j in range(SIZE):
                slope[i] += length * model[i, j] * move[j]
        if bound < 0:
            bound = _bound_to_leave(target, slope, face, unused, shares)
            if bound < 0:
                break
        elif bound < SIZE:
            target[bound] = LOWER[bound] if move[bound] < 0 else UPPER[bound]
        face ^= 1 << bound
    else:
        gain = max(gain, 1.0)  # an unfinished programme proves nothing
    if face & INTEGRATED:
        dependent = _dependent(face, shares)
        target[dependent] = 0.0
        target[dependent] = max(1 - persistence(target, shares), 0.0) / shares[dependent]
    return gain, convex
