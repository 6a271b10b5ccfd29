"""Series that hardly move, of which a fitted model would promise too much calm."""

import numpy as np

from volatility.arrays import Flags, Floats, Ints, Windows
from volatility.compilation import compiled
from volatility.screening.verdicts import Ledger, Verdict, verdict_at

_MONTH, _QUARTER, _YEAR = 21, 63, 252
_FEWEST = 10
_PEGGED = 0.0005  # a daily standard deviation; floating currencies have five to twenty times it
_FROZEN_COUNT = 10  # zeros that a frozen run counts for: one outage does not make a symbol illiquid


def find_illiquid(ratio: Floats, ledger: Ledger, rows: Ints, sample: Windows) -> Flags:
    """Whether the last quarter, the last year or the sample is mostly zeros, or pegged."""
    zeros = np.flatnonzero(sample.values == 0)
    count = np.searchsorted(zeros, sample.stop) - np.searchsorted(zeros, sample.start)
    mostly_zeros = (2 * count > sample.lengths) & (sample.lengths >= _FEWEST)
    return mostly_zeros | _lately_still(ratio, ledger, rows)


@compiled()
def _lately_still(ratio: Floats, ledger: Ledger, rows: Ints) -> Flags:
    still = np.zeros(len(rows), np.bool_)
    for index in range(len(rows)):
        row, count, zeros, frozen, total, squares = rows[index], 0, 0, 0, 0.0, 0.0
        while count < _YEAR and not still[index]:
            verdict = verdict_at(ledger, row, rows[index])
            move, before = ratio[row] - 1, count
            if verdict == Verdict.ORDINARY:
                count, frozen, total, squares = count + 1, 0, total + move, squares + move * move
            elif verdict == Verdict.UNCHANGED:
                count, zeros = count + 1, zeros + 1
            elif verdict == Verdict.FROZEN:
                frozen += 1
                if frozen <= _FROZEN_COUNT:
                    count, zeros = count + 1, zeros + 1
            elif verdict != Verdict.FILLED:
                frozen = 0
            ended = verdict == Verdict.FIRST_PRICE
            if count > before and count == _MONTH:  # a new peg shows within a month
                still[index] = squares / count - (total / count) ** 2 < (_PEGGED / 2) ** 2
            if (count > before and count in (_QUARTER, _YEAR)) or (ended and count >= _FEWEST):
                variance = squares / count - (total / count) ** 2
                still[index] = 2 * zeros > count or variance < _PEGGED**2
            if ended:
                break
            row -= 1
    return still
