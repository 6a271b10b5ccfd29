"""From terms to the solver's coordinates, and from those to weights.

The coordinates turn each model's constraints into the bounds that the solver knows:
    ARMA    partial autocorrelations, which are within -1 and 1 when it is stationary and invertible
    GJR     alpha + gamma in gamma's place
    EGARCH  the alphas' sum in alpha1's place
"""

from volatility.arrays import Floats
from volatility.engine.compilation import inlined, inner
from volatility.engine.general import jets
from volatility.engine.general.layout import APARCH, EGARCH, GJR, NO_TERM, Layout
from volatility.engine.newton import copy_point
from volatility.engine.simd import keep_compact, stack_matrix, stack_vector

LARGEST_PARTIAL = 0.9999


@inlined
def _polynomials(layout: Layout) -> tuple[tuple[int, int, float], tuple[int, int, float]]:
    """For the ar and the ma terms: where they begin and end, and their polynomial's sign."""
    ar_end = layout.constant + layout.ar * layout.partials
    ma_end = layout.columns + layout.ma * layout.partials
    return (layout.constant, ar_end, -1.0), (layout.columns, ma_end, 1.0)


@inner
def _mix(values: Floats, first: int, last: int, factor: float, scale: float) -> None:
    """One step of Durbin and Levinson's recursion, on values[first:last]."""
    for i in range(first, (first + last + 1) // 2):
        j = first + last - 1 - i
        left, right = values[i], values[j]
        values[i], values[j] = (left + factor * right) * scale, (right + factor * left) * scale


@inner
def _from_partials(
    point: Floats, first: int, end: int, sign: float, i: int, j: int, weights: Floats
) -> None:
    """A polynomial's coefficients, with coordinates i and j raised by 1.

    They are linear in each coordinate, so such differences are their exact derivatives.
    """
    keep_compact()
    for last in range(first, end):
        weights[last] = point[last] + (last == i) + (last == j)
        _mix(weights, first, last, sign * weights[last], 1.0)


@inner
def to_point(layout: Layout, point: Floats) -> None:
    """Turn terms into coordinates."""
    keep_compact()
    alpha, lags = layout.omega + 1, layout.arch_lags
    for i in range(alpha, alpha + lags):
        if layout.variance == GJR:
            point[i + lags] += point[i]
        elif layout.variance == EGARCH and i > alpha:
            point[alpha] += point[i]
    if layout.tail >= 0:
        point[layout.tail] = 1 / point[layout.tail]
    for first, end, sign in _polynomials(layout):
        for last in range(end - 1, first - 1, -1):
            point[last] = partial = min(max(point[last], -LARGEST_PARTIAL), LARGEST_PARTIAL)
            _mix(point, first, last, -sign * partial, 1 / (1 - partial * partial))


@inner
def _tilt(layout: Layout, point: Floats, gamma: int, sign: float) -> jets.Jet:
    """APARCH's (1 + sign gamma)^delta, by gamma and delta."""
    base = jets.linear(1 + sign * point[gamma], sign, 0.0)
    return jets.power(base, jets.linear(point[layout.delta], 0.0, 1.0))


@inner
def to_weights(layout: Layout, point: Floats, weights: Floats) -> None:
    """GJR and APARCH weigh rises where the terms have alpha, and falls where they have gamma."""
    keep_compact()
    copy_point(layout.size, point, weights)
    alpha, lags = layout.omega + 1, layout.arch_lags
    for i in range(alpha, alpha + lags):
        if layout.variance == APARCH:
            weights[i] = point[i] * _tilt(layout, point, i + lags, -1.0)[0]
            weights[i + lags] = point[i] * _tilt(layout, point, i + lags, 1.0)[0]
            weights[layout.size + i - alpha] = point[i]
        elif layout.variance == EGARCH and i > alpha:
            weights[alpha] -= point[i]
    for first, end, sign in _polynomials(layout):
        _from_partials(point, first, end, sign, NO_TERM, NO_TERM, weights)


@inner
def differentiate_weights(
    layout: Layout, point: Floats, weights: Floats, slopes: Floats, jacobian: Floats, bends: Floats
) -> None:
    """Fill the Jacobian (weight x coordinate), and `bends` with the Hessian of slopes . weights."""
    keep_compact()
    for i in range(layout.weights):
        for j in range(layout.size):
            jacobian[i, j] = i == j
            bends[min(i, layout.size - 1), j] = 0.0
    alpha, lags, delta = layout.omega + 1, layout.arch_lags, layout.delta
    for i in range(alpha, alpha + lags):
        if layout.variance == APARCH:
            gamma = i + lags
            jacobian[layout.size + i - alpha, i] = 1.0
            for row, sign in ((i, -1.0), (gamma, 1.0)):
                tilt = _tilt(layout, point, gamma, sign)
                jacobian[row, i] = tilt[0]
                jacobian[row, gamma], jacobian[row, delta] = point[i] * tilt[1], point[i] * tilt[2]
                bends[gamma, i] += slopes[row] * tilt[1]
                bends[delta, i] += slopes[row] * tilt[2]
                bends[gamma, gamma] += slopes[row] * point[i] * tilt[3]
                bends[delta, gamma] += slopes[row] * point[i] * tilt[4]
                bends[delta, delta] += slopes[row] * point[i] * tilt[5]
        elif layout.variance == EGARCH and i > alpha:
            jacobian[alpha, i] = -1.0
    raised = stack_vector(layout.size)
    for first, end, sign in _polynomials(layout):
        for i in range(first, end):
            _from_partials(point, first, end, sign, i, NO_TERM, raised)
            for row in range(first, end):
                jacobian[row, i] = raised[row] - weights[row]
            for j in range(first, i):
                _from_partials(point, first, end, sign, i, j, raised)
                for row in range(first, end):
                    cross = raised[row] - weights[row] - jacobian[row, i] - jacobian[row, j]
                    bends[i, j] += slopes[row] * cross


@inner
def add_pulled_back(size: int, jacobian: Floats, matrix: Floats, result: Floats) -> None:
    """result += J' matrix J. Both are symmetric, and only their lower triangles are read."""
    keep_compact()
    weights = len(matrix)
    half = stack_matrix(size, weights)
    for row in range(weights):
        for i in range(size):
            if jacobian[row, i] != 0:
                for j in range(weights):
                    half[i, j] += jacobian[row, i] * matrix[max(row, j), min(row, j)]
    for i in range(size):
        for j in range(i + 1):
            total = result[i, j]
            for row in range(weights):
                total += half[i, row] * jacobian[row, j]
            result[i, j] = result[j, i] = total
