"""Series that hardly move, whose risk a fitted model would understate."""

import numpy as np

from volatility.arrays import Flags, Floats, Ints, Windows
from volatility.compilation import compiled
from volatility.screening.labels import Label, RowLabels, label_at

_MONTH, _QUARTER, _YEAR = 21, 63, 252
_FEWEST = 10
_PEGGED = 0.0005  # a daily standard deviation; floating currencies have five to twenty times it
_FROZEN_COUNT = 10  # zeros that a frozen run counts for: one outage does not make a symbol illiquid


def find_illiquid(
    ratio: Floats, labels: RowLabels, rows: Ints, starts: Ints, sample: Windows
) -> Flags:
    """Whether the last quarter, the last year or the sample is mostly zeros, or pegged."""
    zeros = np.flatnonzero(sample.values == 0)
    count = np.searchsorted(zeros, sample.stop) - np.searchsorted(zeros, sample.start)
    mostly_zeros = (2 * count > sample.lengths) & (sample.lengths >= _FEWEST)
    return mostly_zeros | _lately_still(ratio, labels, rows, starts)


@compiled()
def _lately_still(ratio: Floats, labels: RowLabels, rows: Ints, starts: Ints) -> Flags:
    still = np.zeros(len(rows), np.bool_)
    for index in range(len(rows)):
        row, count, zeros, frozen, total, squares = rows[index], 0, 0, 0, 0.0, 0.0
        while count < _YEAR and not still[index]:
            label = label_at(labels, row, rows[index])
            move, before = ratio[row] - 1, count
            if label == Label.ORDINARY:
                count, frozen, total, squares = count + 1, 0, total + move, squares + move * move
            elif label == Label.UNCHANGED:
                count, zeros = count + 1, zeros + 1
            elif label == Label.FROZEN:
                frozen += 1
                if frozen <= _FROZEN_COUNT:
                    count, zeros = count + 1, zeros + 1
            elif label != Label.FILLED:
                frozen = 0
            ended = row == starts[index]
            if count > before and count == _MONTH:  # a new peg shows within a month
                still[index] = squares / count - (total / count) ** 2 < (_PEGGED / 2) ** 2
            if (count > before and count in (_QUARTER, _YEAR)) or (ended and count >= _FEWEST):
                variance = squares / count - (total / count) ** 2
                still[index] = 2 * zeros > count or variance < _PEGGED**2
            if ended:
                break
            row -= 1
    return still
