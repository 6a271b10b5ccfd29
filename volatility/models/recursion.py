"""The linear recursion behind moving averages, impulse responses and variance forecasts."""

import numpy as np

from volatility.arrays import Floats
from volatility.compilation import compiled


def recurse(inputs: Floats, feedback: Floats, steps: int) -> Floats:
    """Row by row, y[t] = inputs[t] + sum of feedback[j] y[t - 1 - j]. Later inputs are 0."""
    outputs = padded(inputs, steps)
    _recurse(outputs, np.ascontiguousarray(feedback))
    return outputs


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
