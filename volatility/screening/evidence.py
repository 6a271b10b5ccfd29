"""The facts about a large move: those of its own day, and those of the week after."""

from dataclasses import dataclass, field
from math import exp, isnan, log

import numpy as np

from volatility.arrays import Floats, Ints
from volatility.screening.actions import nearest_split
from volatility.screening.histories import HUGE, Histories
from volatility.screening.labels import Factors, Label, RowLabels
from volatility.screening.split_odds import Terms, split_probability

DECADE = log(10)
FOLLOWING = 5  # sessions after a move that tell more of it

_DEVIATIONS = 6.0  # usual moves that make a move huge ...
_ALWAYS_HUGE = 1.5  # ... as this log move is for any symbol
_DECIMAL_SLACK = 0.35  # the most that a true log move may add to a slipped decimal point
_SESSIONS = 21  # that set the usual volume and range
_EVE = 2  # sessions before a move
_YEAR = 250
_NEAR_SPLIT = 0.08  # the most that the day's own log move is taken to add to a split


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
    split_in_range: bool  # the day traded at the last close, as that split would restate it
    volume: float  # over the usual volume
    day_range: float  # log(high / low), if the close lies within them
    has_range: bool  # and there is a usual range to compare it with
    inside: bool  # the close is strictly within the day's range
    probability: float  # of a split, as known on the day
    later_row: int  # the last of the following sessions; past `last` until there is one
    later_probability: float  # as known then
    came_back: bool = field(default=False, init=False)  # it mirrors another move
    label: Label = field(default=Label.ORDINARY, init=False)  # the latest
    early: float = field(default=0.0, init=False)  # the part of the move taken out on the day
    final: float = field(default=0.0, init=False)  # the same, after any revision

    @property
    def turnover(self) -> float:
        """The volume over the usual one, less the rise that a split alone would bring."""
        return self.volume * min(1.0, exp(self.move))

    @property
    def closes_alone(self) -> bool:
        """Whether neither range nor volume says anything of the move."""
        return not self.has_range and isnan(self.volume)

    @property
    def misfit(self) -> float:
        """The size of the day's move that the nearest common split would leave."""
        return abs(self.move - self.split)

    @property
    def fits_split(self) -> bool:
        """Whether that is a plausible day's move."""
        return self.split_in_range or self.misfit < _NEAR_SPLIT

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


def gather_jumps(
    histories: Histories, labels: RowLabels, rows: Ints, actions: Factors
) -> list[Jump]:
    """The evidence on each row's move."""
    if not len(rows):
        return []
    seen = Evidence(histories, labels, rows, actions)
    close, move, terms = histories.close[rows], seen.move, seen.terms()
    huge = np.abs(move) >= np.clip(_DEVIATIONS * seen.usual, HUGE, _ALWAYS_HUGE)
    with np.errstate(all="ignore"):
        rest = move - seen.split
        lowest, highest = np.log(close / seen.high), np.log(close / seen.low)
        facts = (
            rows,
            seen.firsts,
            seen.lasts,
            move,
            seen.usual,
            huge & ~_small_change_near_zero(histories, rows, seen.earlier),
            np.log(close / histories.close[rows - 1]),
            seen.split,
            (lowest - seen.usual <= rest) & (rest <= highest + seen.usual),
            seen.volume,
            seen.day_range,
            np.isfinite(terms["range"]),
            (seen.low < close) & (close < seen.high),
            split_probability(terms),
            seen.following[:, -1],
            split_probability(terms | seen.later_terms()),
        )
    return [Jump(*values) for values in zip(*(fact.tolist() for fact in facts), strict=True)]


class Evidence:
    """The measurements of some rows' moves, as arrays. They are named as in `Jump`."""

    @np.errstate(all="ignore")
    def __init__(
        self, histories: Histories, labels: RowLabels, rows: Ints, actions: Factors
    ) -> None:
        self._histories, self._rows = histories, rows
        self.firsts = histories.firsts(rows)
        self.lasts = histories.bounds[histories.owners(rows) + 1] - 1
        self.move = np.log(histories.ratio[rows] / actions.at(rows))
        self.usual = histories.usual_moves(rows)
        self.split = nearest_split(self.move)
        self.following = _following_sessions(labels, rows, self.lasts)

        earlier = rows[:, None] - np.arange(1, _SESSIONS + 1)
        own = earlier >= self.firsts[:, None]
        self.earlier = np.maximum(earlier, self.firsts[:, None])
        self._usual_range = _medians(self._ranges(self.earlier), own)
        self._usual_volume = _medians(histories.column("volume", self.earlier), own)
        self.volume = histories.column("volume", rows) / self._usual_volume
        self.high, self.low = histories.column("high", rows), histories.column("low", rows)
        close = histories.close[rows]
        in_range = (self.low > 0) & (self.low <= close) & (close <= self.high)
        self.day_range = np.where(in_range, np.log(self.high / self.low), np.nan)

    @np.errstate(all="ignore")
    def terms(self) -> Terms:
        """What is known on the day. Each term is clipped to where there were moves to fit it."""
        size, level = (
            np.abs(self.move).clip(max=_ALWAYS_HUGE),
            self._histories.moves["level"].to_numpy(),
        )
        year_ago = np.maximum(self._rows - _YEAR, self.firsts)
        rise = np.log(level[self._rows - 1] / level[year_ago])
        # A price locked at an exchange's limit has no range, which shows nothing.
        day_range = np.maximum(self.day_range, self._usual_range)
        eve = self._histories.column("volume", self.earlier[:, :_EVE]) / self._usual_volume[:, None]
        return {
            "size": np.log(size),
            "usual_move": np.log(self.usual.clip(0.025, 0.15)),
            "misfit": np.log1p(np.abs(self.move - self.split).clip(max=0.15) / 0.02),
            # Splits follow a rise, and reverse splits a fall.
            "prior_year": np.nan_to_num(-np.sign(self.move) * rise).clip(-0.7, 0.7),
            "range": np.log((day_range / size).clip(0.03, 1.5)),
            "value": np.log((self.volume * np.exp(self.move)).clip(1, 50)) ** 2,
            # A split is announced, and draws trading before its date. A crash is a surprise.
            "volume_before": np.nan_to_num(np.log(eve).clip(-1, 2)).mean(axis=1),
        }

    @np.errstate(all="ignore")
    def later_terms(self) -> Terms:
        """What the following sessions add: a crash is followed by large moves, a split is not."""
        following = np.minimum(self.following, self.lasts[:, None])
        moves = np.abs(np.log(self._histories.ratio[following]))
        # A bad price is no sign of a crash, and a frozen one no sign of a split.
        counted = (moves > 0) & (moves < HUGE)
        mean = np.where(counted, moves, 0).sum(axis=1) / counted.sum(axis=1)
        mean[counted.sum(axis=1) <= FOLLOWING / 2] = np.nan
        by_moves = np.log((mean / self.usual).clip(0.5, 8))
        by_ranges = np.log((self._ranges(following).mean(axis=1) / self._usual_range).clip(0.5, 8))
        return {"following": np.where(np.isnan(by_ranges), by_moves, (by_moves + by_ranges) / 2)}

    def _ranges(self, rows: Ints) -> Floats:
        return np.log(self._histories.column("high", rows) / self._histories.column("low", rows))


def _following_sessions(labels: RowLabels, rows: Ints, lasts: Ints) -> Ints:
    """The rows after each row that are not filled. They run on past a symbol's last."""
    following = []
    for _ in range(FOLLOWING):
        moving = np.ones(len(rows), np.bool_)
        while moving.any():
            rows = rows + moving
            moving = (rows <= lasts) & (labels.early[np.minimum(rows, lasts)] == Label.FILLED.value)
        following.append(rows)
    return np.column_stack(following)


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
