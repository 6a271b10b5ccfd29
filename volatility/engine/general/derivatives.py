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
    ONE_LAG,
    ONE_ROW,
    ONES,
    SHOCK,
    SHOCK_ADJOINT,
    SLOPES,
    STATE_ADJOINT,
    TINIES,
    VARIABLES,
    ZERO,
    Layout,
)
from volatility.engine.general.recursion import recurse
from volatility.engine.general.rows import (
    LANES,
    add_product,
    add_tiles,
    dot,
    fill_margin,
)
from volatility.engine.simd import keep_compact, stack_matrix


@inner
def _find_paths(
    work: Floats, count: int, layout: Layout, weights: Floats, before: jets.Jet, early: Floats
) -> None:
    """Fill the paths, and `early` with the derivatives of the presample and of its state."""
    keep_compact()
    paths, size = layout.paths, layout.weights
    filtered = min(layout.free_means, layout.columns + 1)
    for i in range(filtered):
        source, lag = (COLUMNS + i, 0) if i < layout.columns else (SHOCK, 1)
        add_product(work, paths[BY_SHOCK, i], ZERO, -1.0, source, lag, ONES, NO_LAG)
    recurse(work, paths[BY_SHOCK, 0], filtered, layout.ma_feedback, FORWARD)
    for i in range(filtered, layout.free_means):  # each ma's path is the last one's, a session late
        add_product(
            work, paths[BY_SHOCK, i], ZERO, 1.0, paths[BY_SHOCK, i - 1], ONE_LAG, ONES, NO_LAG
        )
    for i in range(layout.free_means):
        early[0, i] = 2 * dot(work, SHOCK, paths[BY_SHOCK, i], COUNTED) / count
        early[1, i] = before[1] * early[0, i]
    if layout.delta >= 0:
        early[1, layout.delta] = before[2]

    for i in range(size):
        row = paths[BY_STATE, i]
        if row == ZERO:
            continue
        so_far, lag = ONES if i == layout.omega else TINIES, layout.lags[i]
        if lag or i == layout.omega:
            add_product(work, row, so_far, 1.0, layout.sources[i], lag, ONES, NO_LAG)
            so_far = row
        for j in range(size):
            for variable in (BY_SHOCK, BY_DELTA):
                slope, path, lag = (
                    layout.source_slopes[variable, j],
                    paths[variable, i],
                    layout.lags[j],
                )
                if slope != ZERO and path != ZERO:
                    add_product(work, row, so_far, weights[j], slope, lag, path, lag)
                    so_far = row
        for j in range(size):
            own = before[0] if i == j else 0.0
            for t in range(0, layout.lags[j] * LANES, LANES):
                work[row, t] += layout.early_shares[j] * (weights[j] * early[1, i] + own)
    rows = layout.scores - layout.state_paths
    recurse(work, layout.state_paths, rows, layout.feedback, FORWARD)


@inner
def differentiate(
    work: Floats,
    count: int,
    layout: Layout,
    weights: Floats,
    before: jets.Jet,
    hessian: Floats,
) -> None:
    """Add the Hessian's lower triangle, and then a row of the gradient, to zeros.

    It follows `sum_densities`.
    """
    keep_compact()
    size, means, other = layout.weights, layout.free_means, layout.news_variable
    early = stack_matrix(2, size)
    _find_paths(work, count, layout, weights, before, early)
    add_product(work, STATE_ADJOINT, ZERO, 1.0, SLOPES + BY_STATE, NO_LAG, ONES, NO_LAG)
    recurse(work, STATE_ADJOINT, ONE_ROW, layout.feedback, BACKWARD)
    if means and layout.ma:
        add_product(work, SHOCK_ADJOINT, ZERO, 1.0, SLOPES + BY_SHOCK, NO_LAG, ONES, NO_LAG)

    # Until the end, the Hessian is `hessian` plus its transpose.
    early_adjoint = 0.0
    for i in range(size):
        lead, source, weight, opening = -layout.lags[i], layout.sources[i], weights[i], 0.0
        for t in range(-lead):
            opening += layout.early_shares[i] * work[STATE_ADJOINT, t * LANES]
        early_adjoint += weight * opening
        for j in range(size):
            hessian[i, j] += opening * early[1, j]
        if layout.source_slopes[BY_SHOCK, i] != ZERO:
            # The news' own derivatives: the row that takes each, and its place in their jet.
            mixed, pure = BEND_ROWS[other], BEND_ROWS[other] + other
            for row, part in ((SHOCK_ADJOINT, 1), (BENDS, 3), (mixed, 4), (pure, 5)):
                has_part = (part < 4 or other > 0) and (part > 1 or layout.ma > 0)
                if has_part and (means > 0 or part == 5):
                    add_product(work, row, row, weight, STATE_ADJOINT, lead, source + part, NO_LAG)

    # The presample is the shocks' mean square.
    by_square = 2 * early_adjoint * before[1] / count
    if means:
        add_product(work, BENDS, BENDS, by_square, COUNTED, NO_LAG, ONES, NO_LAG)
    for i in range(means):
        for j in range(means):
            hessian[i, j] += early_adjoint * before[3] * early[0, i] * early[0, j] / 2
        if layout.delta >= 0:
            hessian[layout.delta, i] += early_adjoint * before[4] * early[0, i]
    if layout.delta >= 0:
        hessian[layout.delta, layout.delta] += early_adjoint * before[5] / 2

    if means and layout.ma:
        add_product(work, SHOCK_ADJOINT, SHOCK_ADJOINT, by_square, SHOCK, NO_LAG, COUNTED, NO_LAG)
        recurse(work, SHOCK_ADJOINT, ONE_ROW, layout.ma_feedback, BACKWARD)

    fill_margin(work, STATE_ADJOINT, -layout.memory)
    fill_margin(work, SHOCK_ADJOINT, -layout.ma)
    add_tiles(work, layout.tiles, hessian)
    for i in range(size):
        for j in range(i + 1):
            hessian[i, j] += hessian[j, i]


@inner
def score_moments(work: Floats, layout: Layout, products: Floats, drift: Floats) -> None:
    """After `differentiate`, sum the outer products of the scores and of their running totals."""
    keep_compact()
    first, size = layout.scores, layout.weights
    for i in range(size):
        so_far = ZERO
        for variable in range(VARIABLES):
            path = layout.paths[variable, i]
            if path != ZERO:
                add_product(work, first + i, so_far, 1.0, SLOPES + variable, NO_LAG, path, NO_LAG)
                so_far = first + i
    add_tiles(work, layout.score_tiles, products)
    recurse(work, first, size, (ONES, ONE_LAG, NO_LAG), FORWARD)
    add_tiles(work, layout.score_tiles, drift)
