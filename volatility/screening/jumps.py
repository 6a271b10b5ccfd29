"""The rules for huge moves: glitch, change of unit, split, real, or not yet known."""

from collections.abc import Iterator

import numpy as np

from volatility.arrays import Ints
from volatility.screening.evidence import DECADE, Jump, gather_jumps
from volatility.screening.histories import HUGE, Histories
from volatility.screening.verdicts import Decided, Factors, Ledger, Verdict

_GLITCH_SESSIONS = 5  # within which a bad price comes back
_DECIMAL_ROWS = 63  # the same for a slipped decimal point, which is far less likely by chance
_LEAST_GLITCH = 0.6  # markets do fall by a third and recover, but hardly by half
_GLITCH_DEVIATIONS = 12.0  # usual moves
_ABSURD = 1.5  # a log move that needs no other sign of being wrong than its way back
_BUSY, _SURGE = 2.0, 4.0  # times the usual turnover
_REVERSIBLE = (
    Verdict.UNSETTLED,
    Verdict.FIRST_MOVE,
    Verdict.UNIT_CHANGE,
    Verdict.REAL,
    Verdict.ACCEPTED,
    Verdict.EXCLUDED,
)


def judge_jumps(
    histories: Histories, ledger: Ledger, notable: Ints, actions: Factors, decided: Decided
) -> tuple[list[Jump], Factors]:
    """Record a verdict on each large or decided move. Returns them, and the factors taken out."""
    settled = np.union1d(decided.accepted, decided.excluded)
    rows = np.unique(np.concatenate((notable, settled, _next_traded(ledger, decided.excluded))))
    rows = rows[rows > histories.firsts(rows)]
    jumps = gather_jumps(histories, rows, actions)
    judge = _Judge(histories, ledger)
    accepted, excluded = set(decided.accepted.tolist()), set(decided.excluded.tolist())
    for jump in jumps:
        judge.hear(jump, jump.row in accepted, jump.row in excluded)
    altered = [jump for jump in jumps if jump.early or jump.final]
    return jumps, Factors(
        np.array([jump.row for jump in altered], np.int64),
        np.exp([jump.early for jump in altered]),
        np.exp([jump.final for jump in altered]),
    )


def _next_traded(ledger: Ledger, rows: Ints) -> Ints:
    """The row after each, past any filled ones."""
    following = []
    for row in rows.tolist():
        row += 1
        while row < len(ledger.early) and ledger.early[row] == Verdict.FILLED:
            row += 1
        following.append(min(row, len(ledger.early) - 1))
    return np.array(following, np.int64)


class _Judge:
    """Hears jumps in order of row, and remembers those that a later one may yet undo."""

    def __init__(self, histories: Histories, ledger: Ledger) -> None:
        self._ratio = histories.ratio
        self._ledger = ledger
        self._open: list[Jump] = []

    def hear(self, jump: Jump, accepted: bool, excluded: bool) -> None:
        timing = int(self._ledger.early[jump.row])
        if timing in (Verdict.FILLED, Verdict.FROZEN, Verdict.UNCHANGED):
            # No decision can make a price that stands still count as calm.
            if excluded and timing == Verdict.UNCHANGED:
                self._ledger.record(jump.row, Verdict.EXCLUDED)
            return
        oldest = max(jump.first, jump.row - _DECIMAL_ROWS)
        self._open = [entry for entry in self._open if entry.row >= oldest]
        if accepted:
            self._rule(jump, Verdict.ACCEPTED)
        elif not self._undoes(jump) and jump.huge and not excluded:
            self._weigh(jump, resumed=timing == Verdict.RESUMED)
        if excluded and timing == Verdict.RESUMED and not jump.huge:
            # The move was out already, and the prices before the pause keep their units.
            self._rule(jump, Verdict.EXCLUDED)
            return
        if excluded:
            self._rule(jump, Verdict.EXCLUDED, jump.final or np.nan_to_num(jump.move))
        if jump.verdict in _REVERSIBLE:
            self._open.append(jump)

    def _rule(self, jump: Jump, verdict: Verdict, taken: float = 0.0) -> None:
        jump.verdict, jump.early, jump.final = verdict, taken, taken
        self._ledger.record(jump.row, verdict)

    def _revise(self, jump: Jump, verdict: Verdict, taken: float, as_of: int) -> None:
        """Change a verdict, unless it is a person's or an earlier row has changed it."""
        delay = int(self._ledger.delay[jump.row])
        if jump.verdict != Verdict.EXCLUDED and delay in (0, as_of - jump.row):
            jump.verdict, jump.final = verdict, taken
            self._ledger.revise(jump.row, verdict, as_of)

    def _weigh(self, jump: Jump, resumed: bool) -> None:
        """Rule on a huge move that undoes no earlier one."""
        new_unit = abs(jump.decades) >= 2 and not jump.volume > 10
        if abs(jump.close_move) < HUGE / 2:
            if not resumed:
                self._rule(jump, Verdict.BAD_ADJUSTMENT, jump.move - jump.close_move)
        elif resumed:
            jump.early = jump.final = jump.decades * DECADE if new_unit else 0.0
        elif jump.row == jump.first + 1:
            self._rule(jump, Verdict.FIRST_MOVE, jump.move)
        elif new_unit:
            # On the day it could still be a collapse; a second price shows that it is not.
            self._rule(jump, Verdict.UNSETTLED)
            if jump.row < jump.last:
                verdict = Verdict.UNIT_CHANGE if jump.decimal else Verdict.UNSETTLED
                self._revise(jump, verdict, jump.decades * DECADE, jump.row + 1)
        elif _looks_like_split(jump):
            self._rule(jump, Verdict.SPLIT, jump.split)
        elif not jump.decimal and (jump.turnover >= _SURGE or _traded_through(jump)):
            self._rule(jump, Verdict.REAL)
        else:
            self._rule(jump, Verdict.UNSETTLED)

    def _undoes(self, jump: Jump) -> bool:
        """If the move takes back an open one, rule on both."""
        for entry, sessions, between in self._candidates(jump):
            decimal = _slips_back(entry, jump, sessions)
            if not decimal and not self._comes_back(entry, jump, sessions):
                continue
            if entry.verdict == Verdict.ACCEPTED:
                self._rule(jump, Verdict.REAL)
            elif not decimal and entry.verdict != Verdict.EXCLUDED and entry.turnover >= _BUSY:
                # The way back says glitch and the trading says real.
                self._revise(entry, Verdict.UNSETTLED, entry.final, jump.row)
                self._rule(jump, Verdict.UNSETTLED)
            elif decimal and not (sessions == 1 and entry.verdict == Verdict.EXCLUDED):
                self._revise(entry, Verdict.DECIMAL_GLITCH, entry.decades * DECADE, jump.row)
                paused = self._ledger.early[jump.row] == Verdict.RESUMED
                end = Verdict.GLITCH_END if paused else Verdict.DECIMAL_GLITCH_END
                self._rule(jump, end, jump.decades * DECADE)
                between = []
            else:
                for bad in entry, *between:
                    self._revise(bad, Verdict.GLITCH, bad.move, jump.row)
                end = Verdict.BRIDGE if sessions == 1 else Verdict.GLITCH_END
                self._rule(jump, end, -sum(bad.final for bad in (entry, *between)))
            self._open = [other for other in self._open if other not in (entry, *between)]
            return True
        return False

    def _candidates(self, jump: Jump) -> Iterator[tuple[Jump, int, list[Jump]]]:
        """Open moves, newest first, with the sessions and the open moves since."""
        for index in reversed(range(len(self._open))):
            entry = self._open[index]
            verdicts = self._ledger.early[entry.row : jump.row]
            sessions = int(np.count_nonzero(verdicts != Verdict.FILLED.value))
            since = self._open[index + 1 :]
            yield entry, sessions, [one for one in since if one.verdict != Verdict.ACCEPTED]

    def _comes_back(self, entry: Jump, jump: Jump, sessions: int) -> bool:
        """Whether the price is back where it was before `entry`, as only a bad price would be."""
        if sessions > _GLITCH_SESSIONS:
            return False
        between = float(np.log(self._ratio[entry.row + 1 : jump.row]).sum())
        drift, size = abs(entry.move + between + jump.move), abs(entry.move)
        if entry.verdict in (Verdict.EXCLUDED, Verdict.ACCEPTED):
            large = min(size, abs(jump.move)) > 3 * entry.usual
            return large and drift < size / 2 and (sessions == 1 or jump.huge)
        if size > _ABSURD:
            return drift < size / 8 and abs(jump.move) > 0.75 * min(size, 2 * _ABSURD)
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


def _looks_like_split(jump: Jump) -> bool:
    """A common ratio, on a day with an ordinary range and an ordinary value of shares traded."""
    return (
        abs(jump.move - jump.split) < min(2.5 * jump.usual, 0.05)
        and jump.day_range < min(2 * jump.usual_range, abs(jump.move) / 6)
        and 0.6 < jump.volume * np.exp(jump.move) < 2
    )


def _traded_through(jump: Jump) -> bool:
    """Half of the move took place within the day, which a split's never does."""
    return jump.inside and jump.day_range > abs(jump.move) / 2 and not jump.turnover < _BUSY
