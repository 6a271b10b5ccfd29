"""A second filter, for the clustering that a book's residual keeps after its symbols' own.

A symbol's fit follows mostly its own noise, which a book averages out. What is left is the market's
volatility and the correlations, which move faster, and for stocks rise after a fall.
"""

import numpy as np

from volatility.arrays import Floats
from volatility.compilation import compiled

_SIZE_DECAY, _LONG_RUN_SHARE = 0.97, 0.2
_TREND_DECAY = 0.9
_LARGEST_SHOCK = 3.0  # deviations that count toward the trend, so that one gain cannot hide risk
_RIDGE = 5.0  # on the trend's slope: about what 100 sessions tell of it


def scenario_scales(shocks: Floats, exposures: Floats) -> Floats:
    """What brings each scenario of symbol x scenario from the book's state on its day to today's.

    The filter counts by the share of the variance that the correlations add or take away. So the
    scales of a single symbol are all 1.
    """
    residuals = exposures @ shocks
    together, apart = residuals @ residuals, exposures**2 @ np.einsum("ij,ij->i", shocks, shocks)
    if not together:
        return np.ones(len(residuals))
    levels = _expected_sizes(residuals) ** (1 - min(together / apart, apart / together))
    scales: Floats = levels[-1] / levels[:-1]
    return scales


def _expected_sizes(residuals: Floats) -> Floats:
    """Before each residual and after the last: its expected size, against the usual one.

    The trend's slope is fitted, since a loss means a storm for a long book, calm for a short one,
    and either for currencies.
    """
    sizes = np.abs(residuals) / np.abs(residuals).mean()
    recent = _LONG_RUN_SHARE + (1 - _LONG_RUN_SHARE) * _moving_average(sizes, _SIZE_DECAY)
    deviations = residuals / np.sqrt(np.mean(residuals**2))
    trend = _moving_average(deviations.clip(-_LARGEST_SHOCK, _LARGEST_SHOCK), _TREND_DECAY)
    trend -= trend.mean()
    surprises, before = sizes / recent[:-1], trend[:-1]
    slope = (surprises / surprises.mean() - 1) @ before / (before @ before + _RIDGE)
    expected: Floats = recent * np.exp(slope * trend)
    return expected


@compiled()
def _moving_average(values: Floats, decay: float) -> Floats:
    """Before each value and after the last: an exponential average that starts from the mean."""
    averages = np.empty(len(values) + 1)
    averages[0] = values.sum() / len(values)
    for t in range(len(values)):
        averages[t + 1] = decay * averages[t] + (1 - decay) * values[t]
    return averages
