"""The linear recursion behind moving averages, impulse responses and variance forecasts."""

import numpy as np

from volatility.arrays import Floats
from volatility.compilation import compiled


def recurse(inputs: Floats, feedback: Floats, steps: int) -> Floats:
    """Row by row, y[t] = inputs[t] + sum of feedback[j] y[t - 1 - j]. Later inputs are 0."""
    outputs = padded(inputs, steps)
    _recurse(outputs, np.ascontiguousarray(feedback))
    return outputs


def largest_root(feedback: Floats) -> Floats:
    """By row, the factor by which that recursion's slowest part grows or fades in a step."""
    companions = np.tile(np.eye(feedback.shape[1], k=-1), (len(feedback), 1, 1))
    companions[:, :1] = np.nan_to_num(feedback[:, None])
    return np.asarray(np.abs(np.linalg.eigvals(companions)).max(axis=1, initial=0.0))


def with_roots_within(feedback: Floats, limit: float) -> Floats:
    """Each row, with all its roots shrunk alike if the largest is past the limit."""
    lags, shrinkage = np.arange(1, feedback.shape[1] + 1), np.ones(len(feedback))
    # The others' roots are surely within it, and finding roots is slow.
    doubtful = (np.abs(feedback) / limit**lags).sum(axis=1) > 1
    shrinkage[doubtful] = limit / np.maximum(largest_root(feedback[doubtful]), limit)
    return np.asarray(feedback * np.float_power(shrinkage[:, None], lags))


def padded(values: Floats, length: int) -> Floats:
    """Each row, then zeros."""
    result = np.zeros((len(values), length))
    result[:, : values.shape[1]] = values
    return result


@compiled()
def _recurse(outputs: Floats, feedback: Floats) -> None:
    for row in range(len(outputs)):
        for t in range(outputs.shape[1]):
            total = outputs[row, t]
            for j in range(min(t, feedback.shape[1])):
                total += feedback[row, j] * outputs[row, t - 1 - j]
            outputs[row, t] = total
