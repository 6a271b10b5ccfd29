"""The rules for huge moves: glitch, change of unit, split, real, or not yet known."""

import numpy as np

from volatility.arrays import Ints
from volatility.screening.evidence import DECADE, Jump, gather_jumps
from volatility.screening.histories import HUGE, Histories
from volatility.screening.labels import Factors, Label, RowLabels
from volatility.screening.verdicts import ABSURD, BUSY, a_quarter_on, a_week_on, on_the_day

_GLITCH_SESSIONS = 5  # within which a bad price comes back
_DECIMAL_ROWS = 63  # the same for a slipped decimal point, which is far less likely by chance
_LEAST_GLITCH = 0.6  # markets do fall by a third and recover, but hardly by half
_GLITCH_DEVIATIONS = 12.0  # usual moves
_SMALL_DEVIATIONS = 5.0  # usual moves from which a fall that is not huge may be a small split
_WAY_BACK = 0.25  # the least log move that may be the way back from a huge one
_INFERRED = (Label.SPLIT, Label.DEMERGER)
_REVERSIBLE = (
    *_INFERRED,
    Label.UNSETTLED,
    Label.FIRST_MOVE,
    Label.UNIT_CHANGE,
    Label.REAL,
    Label.ACCEPTED,
    Label.EXCLUDED,
)


def label_jumps(
    histories: Histories,
    labels: RowLabels,
    large: Ints,
    stated: Factors,
    accepted: Ints,
    excluded: Ints,
) -> tuple[list[Jump], Factors]:
    """Label each large or decided move. Returns them, and the factors taken out."""
    large = _worth_a_look(histories, large)
    rows = np.unique(np.concatenate((large, accepted, excluded, _next_traded(labels, excluded))))
    rows = rows[rows > histories.firsts(rows)]
    jumps = gather_jumps(histories, labels, rows, stated)
    classifier = _Classifier(histories, labels)
    accepts, excludes = set(accepted.tolist()), set(excluded.tolist())
    for jump in jumps:
        classifier.classify_jump(jump, jump.row in accepts, jump.row in excludes)
    classifier.settle(before=len(histories.days))
    altered = [jump for jump in jumps if jump.early or jump.final]
    return jumps, Factors(
        np.array([jump.row for jump in altered], np.int64),
        np.exp([jump.early for jump in altered]),
        np.exp([jump.final for jump in altered]),
    )


def _worth_a_look(histories: Histories, rows: Ints) -> Ints:
    """Without the many smaller moves of volatile symbols, which no rule would single out."""
    size = np.abs(np.log(histories.ratio[rows]))
    keep = size >= _WAY_BACK
    keep[~keep] = size[~keep] > _SMALL_DEVIATIONS * histories.usual_moves(rows[~keep])
    return rows[keep]


def _next_traded(labels: RowLabels, rows: Ints) -> Ints:
    """The row after each, past any filled ones."""
    traded = np.flatnonzero(labels.early != Label.FILLED.value) if len(rows) else rows
    following = np.searchsorted(traded, rows + 1)
    return traded[following[following < len(traded)]]


class _Classifier:
    """Labels jumps in order of row, and remembers those that a later one may yet reverse."""

    def __init__(self, histories: Histories, labels: RowLabels) -> None:
        self._ratio = histories.ratio
        self._labels = labels
        self._open: list[Jump] = []
        self._pending: list[Jump] = []  # those that later sessions may yet settle

    def classify_jump(self, jump: Jump, accepted: bool, excluded: bool) -> None:
        timing = int(self._labels.early[jump.row])
        if timing in (Label.FILLED, Label.FROZEN, Label.UNCHANGED):
            # No decision can make a price that stands still count as calm.
            if excluded and timing == Label.UNCHANGED:
                self._labels.record(jump.row, Label.EXCLUDED)
            return
        self.settle(before=jump.row)
        oldest = max(jump.first, jump.row - _DECIMAL_ROWS)
        self._open = [entry for entry in self._open if entry.row >= oldest]
        if accepted:
            self._record(jump, Label.ACCEPTED)
        elif not self._reverses(jump) and not excluded:
            if jump.huge:
                self._classify_huge(jump, resumed=timing == Label.RESUMED)
            elif timing == Label.ORDINARY and jump.move < -_SMALL_DEVIATIONS * jump.usual:
                self._weigh(jump)
        if excluded and timing == Label.RESUMED and not jump.huge:
            # The move was out already, and the prices before the gap keep their units.
            self._record(jump, Label.EXCLUDED)
            return
        if excluded:
            self._record(jump, Label.EXCLUDED, jump.final or np.nan_to_num(jump.move))
        if jump.label in _REVERSIBLE:
            self._open.append(jump)

    def settle(self, before: int) -> None:
        """Revise the moves whose following week or quarter ends before a row."""
        pending, self._pending = self._pending, []
        for jump in pending:
            quarter = max(jump.row + _DECIMAL_ROWS, jump.later_row)
            for row, verdict in (jump.later_row, a_week_on), (quarter, a_quarter_on):
                if jump.came_back or row > jump.last or self._labels.delay[jump.row]:
                    break
                if row >= before:
                    self._pending.append(jump)
                    break
                if verdict is a_quarter_on and jump.label != Label.UNSETTLED:
                    break
                if (label := verdict(jump)) != jump.label:
                    self._revise(jump, label, _part_taken(jump, label), row)

    def _weigh(self, jump: Jump) -> None:
        """Label a move as a split, real or unsettled."""
        label = on_the_day(jump)
        if label != Label.ORDINARY:
            self._record(jump, label, _part_taken(jump, label))
        if label not in (Label.ORDINARY, Label.REAL):
            self._pending.append(jump)

    def _record(self, jump: Jump, label: Label, taken: float = 0.0) -> None:
        jump.label, jump.early, jump.final = label, taken, taken
        self._labels.record(jump.row, label)

    def _revise(self, jump: Jump, label: Label, taken: float, as_of: int) -> None:
        """Change a label, unless it is the user's or an earlier row has changed it."""
        delay = int(self._labels.delay[jump.row])
        if jump.label != Label.EXCLUDED and delay in (0, as_of - jump.row):
            jump.label, jump.final = label, taken
            self._labels.revise(jump.row, label, as_of)

    def _classify_huge(self, jump: Jump, resumed: bool) -> None:
        """Label a huge move that reverses no earlier one."""
        new_unit = abs(jump.decades) >= 2 and not jump.volume > 10
        if abs(jump.close_move) < HUGE / 2:
            if not resumed:
                self._record(jump, Label.BAD_ADJUSTMENT, jump.move - jump.close_move)
        elif resumed:
            jump.early = jump.final = jump.decades * DECADE if new_unit else 0.0
        elif jump.row == jump.first + 1:
            self._record(jump, Label.FIRST_MOVE, jump.move)
        elif new_unit:
            # On the day it could still be a collapse; a second price shows that it is not.
            self._record(jump, Label.UNSETTLED)
            if jump.row < jump.last:
                label = Label.UNIT_CHANGE if jump.decimal else Label.UNSETTLED
                self._revise(jump, label, jump.decades * DECADE, jump.row + 1)
        else:
            self._weigh(jump)

    def _reverses(self, jump: Jump) -> bool:
        """If the move reverses an open one, label both."""
        for entry in reversed(self._open):
            since = self._labels.early[entry.row : jump.row]
            sessions = int(np.count_nonzero(since != Label.FILLED.value))
            decimal = _slips_back(entry, jump, sessions)
            glitch = decimal or self._comes_back(entry, jump, sessions)
            mirrors = abs(entry.move + jump.move) < abs(entry.move) / 4
            # Two splits do not undo each other, and a price that returns may have been wrong.
            if mirrors and (jump.huge or sessions <= _GLITCH_SESSIONS):
                entry.came_back = jump.came_back = True
            rebound = mirrors and sessions <= _GLITCH_SESSIONS and not glitch
            if rebound and entry.label == Label.REAL and jump.huge:
                self._record(jump, Label.REAL)
                return True
            if not glitch and not (rebound and entry.label in _INFERRED):
                continue
            between = [
                one for one in self._open if one.row > entry.row and one.label != Label.ACCEPTED
            ]
            if entry.label == Label.ACCEPTED:
                self._record(jump, Label.REAL)
            elif not glitch or (
                not decimal and entry.label != Label.EXCLUDED and entry.turnover >= BUSY
            ):
                # The way back says glitch, and the trading or the size says real.
                taken = 0.0 if entry.label in _INFERRED else entry.final
                self._revise(entry, Label.UNSETTLED, taken, jump.row)
                self._record(jump, Label.UNSETTLED)
            elif decimal and not (sessions == 1 and entry.label == Label.EXCLUDED):
                self._revise(entry, Label.DECIMAL_GLITCH, entry.decades * DECADE, jump.row)
                resumed = self._labels.early[jump.row] == Label.RESUMED
                end = Label.GLITCH_END if resumed else Label.DECIMAL_GLITCH_END
                self._record(jump, end, jump.decades * DECADE)
                between = []
            else:
                for bad in entry, *between:
                    self._revise(bad, Label.GLITCH, bad.move, jump.row)
                end = Label.BRIDGE if sessions == 1 else Label.GLITCH_END
                self._record(jump, end, -sum(bad.final for bad in (entry, *between)))
            self._open = [other for other in self._open if other not in (entry, *between)]
            return True
        return False

    def _comes_back(self, entry: Jump, jump: Jump, sessions: int) -> bool:
        """Whether the price is back where it was before `entry`, as only a bad price would be."""
        if sessions > _GLITCH_SESSIONS:
            return False
        between = float(np.log(self._ratio[entry.row + 1 : jump.row]).sum())
        drift, size = abs(entry.move + between + jump.move), abs(entry.move)
        if entry.label in (Label.EXCLUDED, Label.ACCEPTED):
            large = min(size, abs(jump.move)) > 3 * entry.usual
            return large and drift < size / 2 and (sessions == 1 or jump.huge)
        if size > ABSURD:
            return drift < size / 8 and abs(jump.move) > 0.75 * min(size, 2 * ABSURD)
        # Speculative stocks do double and fall back, but seldom in two mirrored steps.
        mirrored = max(drift, abs(entry.move + jump.move)) < size / 12
        return mirrored and size > max(_LEAST_GLITCH, _GLITCH_DEVIATIONS * entry.usual)


def _slips_back(entry: Jump, jump: Jump, sessions: int) -> bool:
    """Whether two moves are one power of ten, there and back."""
    if entry.decades == 0 or entry.decades != -jump.decades:
        return False
    if sessions > _GLITCH_SESSIONS:
        return entry.decimal and jump.decimal
    # Large remainders that cancel are a price that was simply wrong, not two true moves.
    larger = max(abs(entry.remainder), abs(jump.remainder))
    return larger < 4 * entry.usual or abs(entry.remainder + jump.remainder) > larger / 2


def _part_taken(jump: Jump, label: Label) -> float:
    """The part of the log move that is no return."""
    return {Label.SPLIT: jump.split, Label.DEMERGER: jump.move}.get(label, 0.0)
