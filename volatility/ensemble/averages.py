"""Exponential averages over histories that lie end to end, between `bounds`."""

import numpy as np

from volatility.arrays import Floats, Ints
from volatility.compilation import compiled


@compiled(fastmath={"contract"})
def average(values: Floats, bounds: Ints, half_life: int) -> Floats:
    """The weighted mean up to each place. It passes over NaN, and is NaN until a first value."""
    decay, means = 0.5 ** (1 / half_life), np.empty(len(values))
    for history in range(len(bounds) - 1):
        own, out = (
            values[bounds[history] : bounds[history + 1]],
            means[bounds[history] : bounds[history + 1]],
        )
        total = weight = 0.0
        for t in range(len(own)):
            if not np.isnan(own[t]):
                total, weight = decay * total + own[t], decay * weight + 1
            out[t] = total / weight
    return means


def lagged(values: Floats, bounds: Ints) -> Floats:
    """The value at the place before; NaN where a history starts."""
    earlier = np.roll(values, 1)
    earlier[bounds[:-1]] = np.nan
    return earlier


def ages(bounds: Ints) -> Ints:
    """How many places of its history lie before each."""
    return np.arange(bounds[-1]) - np.repeat(bounds[:-1], np.diff(bounds))
