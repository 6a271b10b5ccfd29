"""Which starts a window needs, and the candidates that their descents end at."""

import math
from typing import Any

import numpy as np

from volatility.arrays import Floats
from volatility.engine.compilation import inner, merged
from volatility.engine.general.descent import descend
from volatility.engine.general.layout import Layout
from volatility.engine.newton import copy_point, persistence
from volatility.engine.search import DOMINANT, WEAK_MEMORY, reacts

# Start x coordinate; how many of the first starts vary the mean, and how many every window needs.
# The others vary the variance, a short memory first. With 0 for the mean, each is taken whole.
Plan = tuple[Floats, int, int]

_OTHER_MEMORY, _SHORT_MEMORY = 0.05, 0.7  # of persistence


@inner
def _is_clear(layout: Layout, bounds: Floats, candidates: Floats, short_start: float) -> bool:
    """Whether the candidates react, agree on a long memory and stand out from a short one."""
    size, least, most, flat = layout.size, math.inf, -math.inf, True
    for index in range(len(candidates)):
        if not reacts(size, bounds, candidates[index]):
            return False
        memory = persistence(size, bounds, candidates[index])
        least, most = min(least, memory), max(most, memory)
        flat &= short_start < candidates[index, size] + WEAK_MEMORY
    short = layout.garch_lags > 0 and least < _SHORT_MEMORY
    return not (flat or short) and most - least < _OTHER_MEMORY


@inner
def _borrow(layout: Layout, known: Floats, point: Floats, new_mean: bool) -> None:
    """Give a start the best candidate's terms, but for those that it is there to vary."""
    best = 0
    for index in range(len(known)):
        best = index if known[index, layout.size] < known[best, layout.size] else best
    for i in range(layout.size):
        if (i >= layout.omega) == new_mean or 0 <= layout.tail <= i:
            point[i] = known[best, i]


@merged
def explore(
    bounds: Floats, problem: Any, held: Layout, plan: Plan, peak: float, room: Floats
) -> int:
    """Fill `room` with candidates, and count them."""
    count, work, layout, jacobian, width, ceiling = problem
    starts, means, always = plan
    if layout.size == layout.columns + 1:  # with omega the only other term, least squares is exact
        copy_point(layout.size, starts[0], room[0])
        return 1
    found, short_start = np.intp(0), -math.inf
    for index in range(len(starts)):
        known, candidate = room[:found], room[found]
        if index == always and peak < DOMINANT and _is_clear(layout, bounds, known, short_start):
            break
        copy_point(layout.size, starts[index], candidate)
        if found and means:
            _borrow(layout, known, candidate, index < means)
        if found and 0 < means <= index:
            # Most lead back to a known optimum, which a held mean shows at less cost. Nor can a
            # poor variance then send ARMA roots to where they fit the first shocks by accident.
            new, opening = descend(
                bounds, (count, work, held, jacobian, width, ceiling), known, candidate
            )
            short_start = opening if index == means else short_start
            if not new:
                continue
        found += descend(bounds, problem, known, candidate)[0]
    return int(found)
