"""Newton steps from an optimiser's answer, and the check that it is a maximum.

Distances are in standard errors, so that one tolerance serves every term.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import nnls

from volatility.arrays import Flags, Floats

LogDensities = Callable[[Floats], Floats]

_STEP = 0.002
# Where the likelihood has a kink at every return, a wide step sees the curve through them.
_KINKED_STEP = 0.25
_TOUCHING = 1e-4
_FLAT = 1e-6
_ITERATIONS = 25
_FINISHED = 1e-11  # log-likelihood left to gain
_VERIFIED = 1e-4
_KINKED_VERIFIED = 0.01


@dataclass(frozen=True)
class Point:
    """The log-likelihood and its derivatives at some values."""

    values: Floats
    log_likelihood: float
    scores: Floats  # session x term
    information: Floats  # minus the Hessian
    units: Floats  # each term's standard error were the others known


def polish(
    log_densities: LogDensities, values: Floats, limits: tuple[Floats, Floats], kinked: Flags
) -> tuple[Point, bool]:
    """The maximum near `values` with matrix @ values >= floor, and whether it is verified."""
    tolerance = _KINKED_VERIFIED if kinked.any() else _VERIFIED
    # Smoothing moves the peak a little, so a step towards it may lose a little.
    allowed_loss = tolerance if kinked.any() else 1e-9
    for _ in range(_ITERATIONS):
        point = _measure(log_densities, values, kinked)
        if not np.isfinite(point.information).all():
            return point, False
        step, gain = _newton_step(point, *limits)
        if gain < _FINISHED:
            break
        # An optimiser may end just past a limit, and the way back is downhill.
        lowest = point.log_likelihood - allowed_loss + 2 * min((point.scores @ step).sum(), 0.0)
        for length in 0.5 ** np.arange(12):
            values = _onto_bounds(point.values + length * step, *limits)
            if log_densities(values).sum() > lowest:
                break
        else:
            break
    return point, gain < tolerance


def _measure(log_densities: LogDensities, values: Floats, kinked: Flags) -> Point:
    centre = log_densities(values)
    sizes = np.maximum(np.abs(values), 0.1)
    nudges = np.diag(1e-7 * sizes)
    slopes = np.array([np.linalg.norm(log_densities(values + row) - centre) for row in nudges])
    units = np.fmin(np.diag(nudges) / slopes, sizes)
    widths = units * np.where(kinked, _KINKED_STEP, _STEP)
    steps = np.diag(widths)
    up = np.array([log_densities(values + step) - centre for step in steps])
    down = np.array([log_densities(values - step) - centre for step in steps])
    bends = (up + down).sum(axis=1)
    second = np.diag(bends)
    for i, j in zip(*np.triu_indices(len(values), 1), strict=True):
        both = steps[i] + steps[j]
        bend = (log_densities(values + both) + log_densities(values - both) - 2 * centre).sum()
        second[i, j] = second[j, i] = (bend - bends[i] - bends[j]) / 2
    scores = (up - down).T / (2 * widths)
    information = -second / np.outer(widths, widths)
    return Point(values, float(centre.sum()), scores, information, units)


def touched_limits(point: Point, limits: tuple[Floats, Floats]) -> Floats:
    """The normals of the limits that the point lies on, in its units."""
    normals, slack = _distances(point, *limits)
    return normals[slack < _TOUCHING]


def _distances(point: Point, matrix: Floats, floor: Floats) -> tuple[Floats, Floats]:
    lengths = np.linalg.norm(matrix * point.units, axis=1)
    return matrix * point.units / lengths[:, None], (matrix @ point.values - floor) / lengths


def _newton_step(point: Point, matrix: Floats, floor: Floats) -> tuple[Floats, float]:
    """A feasible step, and what the quadratic model says is left to gain."""
    gradient = point.scores.sum(axis=0) * point.units
    information = point.information * np.outer(point.units, point.units)
    normals, slack = _distances(point, matrix, floor)
    touching = slack < _TOUCHING
    held = touching.copy()
    if touching.any():  # a limit that the gradient pulls away from is let go
        held[touching] = nnls(normals[touching].T, -gradient)[0] > 0
    while True:
        free = null_space(normals[held])
        step = np.linalg.lstsq(normals[held], -slack[held])[0]
        curvatures, axes = np.linalg.eigh(free.T @ information @ free)
        pull = axes.T @ free.T @ (gradient - information @ step)
        moves = pull / np.maximum(np.abs(curvatures), _FLAT)
        gain = abs(gradient @ step) + step @ step + pull @ moves / 2
        step = step + free @ axes @ moves
        crossing = ~held & (slack + normals @ step < 0)
        if not (crossing & touching).any():
            break
        held |= crossing & touching
    room = slack[crossing] / -(normals[crossing] @ step)
    return step * room.min(initial=1.0) * point.units, float(gain)


def _onto_bounds(values: Floats, matrix: Floats, floor: Floats) -> Floats:
    """Rounding must not leave a term just off its bound: alpha = 0 has a meaning."""
    values = values.copy()
    on_bound = (np.count_nonzero(matrix, axis=1) == 1) & (matrix @ values - floor < 1e-13)
    for row, edge in zip(matrix[on_bound], floor[on_bound], strict=True):
        values[row != 0] = edge / row.sum() + 0.0
    return values
