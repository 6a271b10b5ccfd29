"""The linear recursion behind moving averages, variances and their forecasts."""

import numpy as np

from volatility.arrays import Floats
from volatility.compilation import compiled


@compiled()
def recurse(inputs: Floats, feedback: Floats, before: float) -> Floats:
    """y[t] = inputs[t] + sum of feedback[j] y[t - 1 - j], with y = `before` until the start."""
    outputs = np.empty(len(inputs))
    for t in range(len(inputs)):
        total = inputs[t]
        for j in range(len(feedback)):
            total += feedback[j] * (outputs[t - 1 - j] if t > j else before)
        outputs[t] = total
    return outputs


def padded(values: Floats, length: int) -> Floats:
    """The values, then zeros."""
    return np.concatenate((values, np.zeros(length - len(values))))
