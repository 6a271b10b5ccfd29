"""The kind of move that screening saw at each row, and from which row on that was known."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from volatility.arrays import Floats, Ints
from volatility.compilation import compiled

Codes = NDArray[np.int8]


class Label(IntEnum):
    """What the move from the previous row's price to this row's is."""

    ORDINARY = 0
    UNCHANGED = 1
    FIRST_PRICE = 2  # no move at all
    FILLED = 3  # a copy of the last price, on a day without trading
    FROZEN = 4
    RESUMED = 5  # spans a long gap or a frozen run
    RESUMED_LATE = 6  # the same, and so long that the market may have changed unseen
    RESUMED_FAR = 7  # the same, with a move that shows it has
    UNSETTLED = 8  # split or crash?
    FIRST_MOVE = 9  # huge, with nothing to check the first price against
    GLITCH = 10  # to a bad price
    GLITCH_END = 11  # from a bad price
    DECIMAL_GLITCH = 12  # to a price whose decimal point slipped
    DECIMAL_GLITCH_END = 13
    BRIDGE = 14  # from a lone bad price, measured from the good one before it
    UNIT_CHANGE = 15
    SPLIT = 16
    BAD_ADJUSTMENT = 17  # in the adjusted close alone
    REAL = 18  # large, and borne out by trading
    ACCEPTED = 19
    EXCLUDED = 20
    DEMERGER = 21  # traded like a split, but by no common ratio, so the day's return is unknown
    LASTING = 22  # huge, near no split, and never came back


OUT, IN, FILTER_ONLY = 0, 1, 2


def roles(levels: bool) -> Codes:
    """By label, whether a row's return (or, with `levels`, its price) is in the sample."""
    role = np.full(len(Label), IN, np.int8)
    role[[Label.FILLED, Label.FROZEN, Label.GLITCH, Label.EXCLUDED]] = OUT
    if not levels:
        role[[Label.FIRST_PRICE, Label.FIRST_MOVE, Label.GLITCH_END, Label.DEMERGER]] = OUT
        role[[Label.RESUMED, Label.RESUMED_LATE, Label.RESUMED_FAR]] = OUT
        role[Label.UNSETTLED] = FILTER_ONLY
    return role


class RowLabels(NamedTuple):
    """Each row's labels. Later prices revise a row at most once, `delay` rows after it."""

    early: Codes
    final: Codes
    delay: NDArray[np.int16]

    def known(self, rows: Ints, as_of: Ints) -> Codes:
        """The label of each of `rows` at the close of the row beside it in `as_of`."""
        return np.where(rows + self.delay[rows] > as_of, self.early[rows], self.final[rows])

    def record(self, rows: Ints | int, label: Label) -> None:
        """Give a label that was known on the day."""
        self.early[rows] = self.final[rows] = label

    def revise(self, row: int, label: Label, as_of: int) -> None:
        """Replace a row's label from a later row on."""
        self.final[row], self.delay[row] = label, as_of - row


@compiled(inline="always")
def label_at(labels: RowLabels, row: int, as_of: int) -> int:
    """`RowLabels.known` for one row, in compiled code."""
    return int(labels.early[row] if row + labels.delay[row] > as_of else labels.final[row])


class Factors(NamedTuple):
    """The parts of moves that are no return, such as 0.5 for a 2:1 split, by ascending row."""

    rows: Ints
    early: Floats  # until the row is revised
    final: Floats

    def times(self, other: "Factors") -> "Factors":
        """Both sets of factors together."""
        rows = np.union1d(self.rows, other.rows)
        early, final = np.ones(len(rows)), np.ones(len(rows))
        for part in self, other:
            at = np.searchsorted(rows, part.rows)
            early[at] *= part.early
            final[at] *= part.final
        return Factors(rows, early, final)

    def at(self, rows: Ints) -> Floats:
        """The final factor of each row; 1 where there is none."""
        found = np.isin(rows, self.rows)
        factors = np.ones(len(rows))
        factors[found] = self.final[np.searchsorted(self.rows, rows[found])]
        return factors
