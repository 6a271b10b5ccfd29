"""The deviance's exact derivatives by the weights.

First derivatives of the shocks and the states are carried forward, in the rows of `paths`. Their
second derivatives are never formed. One backward recursion gives each state's and each shock's
adjoint, its whole effect on the deviance, and that weighs the curvature of the step that made it.
"""

from volatility.arrays import Floats
from volatility.engine.compilation import inner
from volatility.engine.general import jets
from volatility.engine.general.layout import (
    BACKWARD,
    BEND_ROWS,
    BENDS,
    BY_DELTA,
    BY_SHOCK,
    BY_STATE,
    COLUMNS,
    COUNTED,
    FORWARD,
    NO_LAG,
    ONE_ROW,
    SHOCK,
    SHOCK_ADJOINT,
    SLOPES,
    STATE_ADJOINT,
    VARIABLES,
    ZERO,
    Layout,
)
from volatility.engine.general.rows import TINY, add_dots, add_product, dot, fill, recurse
from volatility.engine.simd import stack_matrix


@inner
def _find_paths(
    work: Floats, count: int, layout: Layout, weights: Floats, before: jets.Jet, early: Floats
) -> None:
    """Fill the paths, and `early` with the derivatives of the presample and of its state."""
    paths, size = layout.paths, layout.weights
    for i in range(layout.omega):
        source, lag = (COLUMNS + i, 0) if i < layout.columns else (SHOCK, i - layout.columns + 1)
        add_product(work, paths[BY_SHOCK, i], ZERO, -1.0, source, lag, COUNTED, NO_LAG)
    recurse(work, paths[BY_SHOCK, 0], layout.omega, layout.ma_feedback, layout.ma, FORWARD)
    for i in range(layout.omega):
        early[0, i] = 2 * dot(work, SHOCK, NO_LAG, paths[BY_SHOCK, i], COUNTED) / count
        early[1, i] = before[1] * early[0, i]
    if layout.delta >= 0:
        early[1, layout.delta] = before[2]

    for i in range(size):
        row = paths[BY_STATE, i]
        if row == ZERO:
            continue
        fill(work, row, 1.0 if i == layout.omega else TINY)
        if layout.lags[i]:
            lag = layout.lags[i]
            add_product(work, row, row, 1.0, layout.sources[i], lag, COUNTED, lag)
        for j in range(size):
            lag = layout.lags[j]
            for t in range(lag):
                own = before[0] if i == j else 0.0
                work[row, t] += layout.early_shares[j] * (weights[j] * early[1, i] + own)
            for variable in (BY_SHOCK, BY_DELTA):
                slope, path = layout.source_slopes[variable, j], paths[variable, i]
                if slope != ZERO and path != ZERO:
                    add_product(work, row, row, weights[j], slope, lag, path, lag)
    rows = layout.scores - layout.state_paths
    recurse(work, layout.state_paths, rows, layout.feedback, layout.feedback_lags, FORWARD)


@inner
def differentiate(
    work: Floats,
    count: int,
    layout: Layout,
    weights: Floats,
    before: jets.Jet,
    gradient: Floats,
    hessian: Floats,
) -> None:
    """Add the gradient and the Hessian's lower triangle to zeros, after `sum_densities`."""
    paths, size, means, other = layout.paths, layout.weights, layout.omega, layout.news_variable
    early, lower = stack_matrix(2, size), stack_matrix(size, size)
    _find_paths(work, count, layout, weights, before, early)
    add_product(work, STATE_ADJOINT, ZERO, 1.0, SLOPES + BY_STATE, NO_LAG, COUNTED, NO_LAG)
    recurse(work, STATE_ADJOINT, ONE_ROW, layout.feedback, layout.feedback_lags, BACKWARD)
    add_product(work, SHOCK_ADJOINT, ZERO, 1.0, SLOPES + BY_SHOCK, NO_LAG, COUNTED, NO_LAG)

    # Until the end, the Hessian is `hessian` plus its transpose, plus a symmetric `lower`.
    early_adjoint = 0.0
    for i in range(size):
        lead, source, weight, opening = -layout.lags[i], layout.sources[i], weights[i], 0.0
        for t in range(-lead):
            opening += layout.early_shares[i] * work[STATE_ADJOINT, t]
        early_adjoint += weight * opening
        for j in range(size):
            hessian[i, j] += opening * early[1, j]
        for variable in range(BY_DELTA + 1):
            slope = layout.source_slopes[variable, i]
            if slope != ZERO:
                add_dots(work, hessian[i], 1.0, STATE_ADJOINT, lead, slope, paths[variable])
        if layout.source_slopes[BY_SHOCK, i] != ZERO:
            # The news' own derivatives: the row that takes each, and its place in their jet.
            mixed, pure = BEND_ROWS[other], BEND_ROWS[other] + other
            for row, part in ((SHOCK_ADJOINT, 1), (BENDS, 3), (mixed, 4), (pure, 5)):
                if (part < 4 or other > 0) and (part > 1 or layout.ma > 0):
                    add_product(work, row, row, weight, STATE_ADJOINT, lead, source + part, NO_LAG)

    # The presample is the shocks' mean square.
    by_square = 2 * early_adjoint * before[1] / count
    add_product(work, BENDS, BENDS, by_square, COUNTED, NO_LAG, COUNTED, NO_LAG)
    for i in range(means):
        for j in range(means):
            hessian[i, j] += early_adjoint * before[3] * early[0, i] * early[0, j] / 2
        if layout.delta >= 0:
            hessian[layout.delta, i] += early_adjoint * before[4] * early[0, i]
    if layout.delta >= 0:
        hessian[layout.delta, layout.delta] += early_adjoint * before[5] / 2

    add_product(work, SHOCK_ADJOINT, SHOCK_ADJOINT, by_square, SHOCK, NO_LAG, COUNTED, NO_LAG)
    recurse(work, SHOCK_ADJOINT, ONE_ROW, layout.ma_feedback, layout.ma, BACKWARD)
    for i in range(layout.columns, means):
        lead = layout.columns - 1 - i
        add_dots(work, hessian[i], -1.0, SHOCK_ADJOINT, lead, COUNTED, paths[BY_SHOCK])

    for variable in range(VARIABLES):
        add_dots(work, gradient, 1.0, SLOPES + variable, NO_LAG, COUNTED, paths[variable])
        for i in range(size):
            path = paths[variable, i]
            for earlier in range(variable + 1 if path != ZERO else 0):
                row, partners = BEND_ROWS[variable] + earlier, paths[earlier]
                if earlier < variable:
                    add_dots(work, hessian[i], 1.0, row, NO_LAG, path, partners)
                else:
                    add_dots(work, lower[i], 1.0, row, NO_LAG, path, partners[: i + 1])
    for i in range(size):
        for j in range(i + 1):
            hessian[i, j] += hessian[j, i] + lower[i, j]


@inner
def score_moments(work: Floats, layout: Layout, products: Floats, drift: Floats) -> None:
    """After `differentiate`, sum the outer products of the scores and of their running totals."""
    first, size = layout.scores, layout.weights
    for i in range(size):
        fill(work, first + i, 0.0)
        for variable in range(VARIABLES):
            path = layout.paths[variable, i]
            if path != ZERO:
                add_product(
                    work, first + i, first + i, 1.0, SLOPES + variable, NO_LAG, path, NO_LAG
                )
    for moments in (products, drift):
        for i in range(size):
            for j in range(i + 1):
                moments[i, j] = dot(work, first + i, NO_LAG, first + j, COUNTED)
        recurse(work, first, size, COUNTED, ONE_ROW, FORWARD)
