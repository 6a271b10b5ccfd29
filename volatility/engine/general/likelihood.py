"""The deviance, -2 log-likelihood, of any model: its mean, then its variance, then its density."""

import math

from volatility.arrays import Floats
from volatility.engine.compilation import entry
from volatility.engine.general.coordinates import add_pulled_back, differentiate_weights, to_weights
from volatility.engine.general.density import sum_densities
from volatility.engine.general.derivatives import differentiate
from volatility.engine.general.layout import COUNTED, SHOCK, Layout
from volatility.engine.general.mean import find_shocks
from volatility.engine.general.rows import dot
from volatility.engine.general.variance import EXACT, ROUGH, early_state, find_states
from volatility.engine.simd import keep_compact, stack_matrix, stack_vector


@entry
def deviance(
    point: Floats,
    gradient: Floats,
    hessian: Floats,
    count: int,
    work: Floats,
    layout: Layout,
    jacobian: Floats,
    width: float,
    ceiling: float,
) -> float:
    """The deviance at `point`, with the kink of |shock| rounded over `width`.

    If it is under the ceiling, fills the gradient, the Hessian and the weights' Jacobian. A finite
    ceiling is a descent's, which needs fewer digits.
    """
    keep_compact()
    weights, derivatives = (
        stack_vector(layout.weights),
        stack_matrix(layout.weights + 1, layout.weights),
    )
    bends, slopes = derivatives[: layout.weights], derivatives[layout.weights]
    to_weights(layout, point, weights)
    find_shocks(work, layout, weights)
    before = early_state(layout, weights, dot(work, SHOCK, SHOCK, COUNTED) / count)
    error = ROUGH if math.isfinite(ceiling) else EXACT
    if not (
        math.isfinite(before[0]) and find_states(work, layout, weights, before[0], width, error)
    ):
        return math.inf
    value = sum_densities(work, layout, weights, width)
    if value < ceiling:
        differentiate(work, count, layout, weights, before, derivatives)
        differentiate_weights(layout, point, weights, slopes, jacobian, hessian)
        add_pulled_back(layout.size, jacobian, bends, hessian)
        for i in range(layout.size):
            gradient[i] = 0.0
            for j in range(layout.weights):
                gradient[i] += jacobian[j, i] * slopes[j]
    return value
