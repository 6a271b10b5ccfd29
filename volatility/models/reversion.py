"""Where a fit's long run is ill determined, its forecasts revert to the recent variance instead.

Near integration omega / (1 - P) is a ratio of two numbers that are both close to 0, and the
textbook forecast climbs without bound, or keeps a crisis going all year. The change-over is
gradual and depends only on what the fit does within a year, so no day sees a step.
"""

import numpy as np

from volatility.arrays import Floats
from volatility.compilation import compiled

# The textbook forecast holds up to the first of each pair, and has no part from the second.
_GROWTH = (1.25, 1.5)  # what the fit makes of the window's variance in a year, as a multiple
_MEMORY = (0.5, 1.0)  # the share of a shock that is left after a year

_MOST_PERSISTENCE = 0.99
_DECAY = 0.5 ** (1 / 250)  # of the weights in the recent variance
# In window variances. One unsettled move must not set the level for a year.
_LARGEST_SQUARE = 50.0


@compiled()
def revert(
    path: Floats, persistence: float, window_variance: float, values: Floats, mean: float
) -> None:
    """Correct a year of expected variances in place. The window's shocks are `values` - `mean`."""
    memory = min(persistence, 1.0) ** (len(path) - 1)
    growth = (path[-1] - memory * (path[0] - window_variance)) / window_variance
    share = max(_ramp(growth, _GROWTH), _ramp(memory, _MEMORY))
    if not share > 0:
        return
    total = weight = 0.0
    for value in values:
        total = _DECAY * total + min((value - mean) ** 2, _LARGEST_SQUARE * window_variance)
        weight = _DECAY * weight + 1
    level = total / weight
    gap = path[0] - level
    for step in range(1, len(path)):
        gap *= min(persistence, _MOST_PERSISTENCE)
        path[step] += share * (level + gap - path[step])


@compiled()
def _ramp(value: float, ends: tuple[float, float]) -> float:
    return float(np.minimum(np.maximum((value - ends[0]) / (ends[1] - ends[0]), 0.0), 1.0))
