"""The facts about a large move that were known on its own day."""

from dataclasses import dataclass, field
from math import exp, isnan, log

import numpy as np

from volatility.arrays import Floats, Ints
from volatility.screening.actions import nearest_split
from volatility.screening.histories import HUGE, Histories
from volatility.screening.labels import Factors, Label

DECADE = log(10)

_DEVIATIONS = 6.0  # usual moves that make a move huge ...
_ALWAYS_HUGE = 1.5  # ... as this log move is for any symbol
_DECIMAL_SLACK = 0.35  # the most that a true log move may add to a slipped decimal point
_SESSIONS = 21  # that set the usual volume and range


@dataclass(slots=True, eq=False)
class Jump:
    """A large move, net of stated actions. Moves are logarithms; NaN is a fact not given."""

    row: int
    first: int  # the symbol's first row
    last: int
    move: float
    usual: float
    huge: bool
    close_move: float  # of the plain close, where the adjusted one is modelled
    split: float  # the nearest common split
    volume: float  # over the usual volume
    day_range: float  # log(high / low), if the close lies within them
    usual_range: float
    inside: bool  # the close is strictly within the day's range
    label: Label = field(default=Label.ORDINARY, init=False)  # the latest
    early: float = field(default=0.0, init=False)  # the part of the move taken out on the day
    final: float = field(default=0.0, init=False)  # the same, after any revision

    @property
    def turnover(self) -> float:
        """The volume over the usual one, less the rise that a split alone would bring."""
        return self.volume * min(1.0, exp(self.move))

    @property
    def decades(self) -> int:
        """The power of ten that the move is near; 0 for none."""
        nearest = 0 if isnan(self.move) else round(self.move / DECADE)
        return nearest if abs(self.move - nearest * DECADE) < _DECIMAL_SLACK else 0

    @property
    def remainder(self) -> float:
        """The move without that power of ten."""
        return self.move - self.decades * DECADE

    @property
    def decimal(self) -> bool:
        """Whether the move is a power of ten and a plausible day's move."""
        return self.decades != 0 and abs(self.remainder) < _DEVIATIONS * self.usual


def gather_jumps(histories: Histories, rows: Ints, actions: Factors) -> list[Jump]:
    """The evidence on each row's move."""
    owners = histories.owners(rows)
    firsts = histories.bounds[owners]
    move = np.log(histories.ratio[rows] / actions.at(rows))
    usual = histories.usual_moves(rows)
    huge = np.abs(move) >= np.clip(_DEVIATIONS * usual, HUGE, _ALWAYS_HUGE)

    earlier = rows[:, None] - np.arange(1, _SESSIONS + 1)
    own = earlier >= firsts[:, None]
    earlier = np.maximum(earlier, firsts[:, None])
    close = histories.close[rows]
    high, low, volume = (histories.column(name, rows) for name in ("high", "low", "volume"))
    with np.errstate(all="ignore"):
        ranges = np.log(histories.column("high", earlier) / histories.column("low", earlier))
        in_range = (low > 0) & (low <= close) & (close <= high)
        facts = (
            rows,
            firsts,
            histories.bounds[owners + 1] - 1,
            move,
            usual,
            huge & ~_small_change_near_zero(histories, rows, earlier),
            np.log(close / histories.close[rows - 1]),
            nearest_split(move),
            volume / _medians(histories.column("volume", earlier), own),
            np.where(in_range, np.log(high / low), np.nan),
            _medians(ranges, own),
            (low < close) & (close < high),
        )
    return [Jump(*values) for values in zip(*(fact.tolist() for fact in facts), strict=True)]


def _small_change_near_zero(histories: Histories, rows: Ints, earlier: Ints) -> np.ndarray:
    """For a series that has crossed zero, a huge ratio may be an everyday change in price."""
    without_ratio = histories.without_ratio
    crossed = np.searchsorted(without_ratio, rows) > np.searchsorted(
        without_ratio, histories.firsts(rows)
    )
    close = histories.close
    usual = np.sqrt(np.mean(np.diff(close[earlier]) ** 2, axis=1))
    small: np.ndarray = crossed & (np.abs(close[rows] - close[rows - 1]) < _DEVIATIONS * usual)
    return small


def _medians(values: Floats, own: np.ndarray) -> Floats:
    """The median of each line's positive values; NaN with fewer than five."""
    valid = own & (values > 0)
    count = valid.sum(axis=1)
    ordered = np.sort(np.where(valid, values, np.inf), axis=1)
    return np.where(count >= 5, ordered[np.arange(len(values)), count // 2], np.nan)
