"""Applying delivered rows to one symbol's history: re-basing, corrections and precedence."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from schemas.price_columns import NOISE, VALUE_COLUMNS
from warehouse.restatement.bases import ALL_DAYS, EarlierBases, Scaling
from warehouse.restatement.comparison import (
    DAYS_FOR_A_FACTOR,
    DAYS_FOR_ANOTHER_SERIES,
    Factor,
    Flags,
    Floats,
    differ,
    leading_factor,
    mends_a_jump,
)
from warehouse.restatement.history import (
    ADJUSTED,
    BARS,
    CLOSE,
    EVENTS,
    SPLIT,
    History,
    Indices,
)

OVERRULED_COLUMNS = (*VALUE_COLUMNS, "sent_close")
_ROUNDED_FACTOR = 1e-3  # relative; by how much two downloads may show one factor differently


def _as_overruled(rows: History) -> History:
    return History(rows.days, np.column_stack([rows.values, rows.values[:, CLOSE]]), rows.origins)


def _none() -> History:
    return History(
        np.empty(0, np.int32), np.empty((0, len(OVERRULED_COLUMNS))), np.empty(0, np.int32)
    )


@dataclass
class Restatement:
    """A symbol's history, and what the delivery has changed in it so far."""

    history: History
    overrides: Callable[[int, int], bool]  # whether one origin prevails over another
    overruled: History = field(default_factory=_none)  # in no order, with OVERRULED_COLUMNS
    # The first day of each origin's previous version. Its earlier prices have rolled out of it.
    first_day: Callable[[int], int] = lambda _: np.iinfo(np.int32).min
    earlier_bases: EarlierBases = field(default_factory=EarlierBases)
    # day, the old and new close, the old and new adjusted close, and the new origin
    revisions: list[tuple[float, ...]] = field(default_factory=list)
    rebasings: list[Scaling] = field(default_factory=list)
    incoming_scalings: list[Scaling] = field(default_factory=list)  # of older downloads
    longest_dispute: int = 0  # consecutive days on which the newest delivery said otherwise

    def overlap(self, incoming: History) -> tuple[Indices, Indices]:
        """The stored rows and the incoming rows of the days that both have."""
        _, at, shared = np.intersect1d(
            self.history.days, incoming.days, assume_unique=True, return_indices=True
        )
        return at, shared

    def apply(self, incoming: History, *, may_rebase: bool = True) -> Flags:
        """Take in one download's rows. Returns which of them lost to a newer origin's.

        Without `may_rebase`, only the factor of an earlier re-basing counts as one.
        """
        at, shared = self.overlap(incoming)
        lost, self.longest_dispute = np.zeros(len(incoming), bool), 0
        if len(at):
            prevails = self._prevails(incoming, at, shared)
            explained = np.zeros((len(at), 2), bool)
            for column in CLOSE, ADJUSTED:
                old, new = self.history.values[at, column], incoming.values[shared, column]
                factor = leading_factor(old, new)
                if factor and (may_rebase or self._is_earlier_basis(factor, column, incoming)):
                    explained[:, column] = self._align(
                        factor, column, incoming, at, shared, prevails
                    )
            lost[shared] = self._correct(incoming[shared], at, prevails, explained)
        elif len(self.history):
            self._align_without_overlap(incoming)
        new = np.ones(len(incoming), bool)
        new[shared] = False
        if new.any():
            self.insert(incoming[new])
        return lost

    def insert(self, rows: History) -> None:
        """Add rows of days that the history lacks."""
        joined = History.joined([self.history, rows])
        self.history = joined[np.argsort(joined.days, kind="stable")]

    def sent_before(self, place: int, origin: int) -> Floats | None:
        """What the origin gave for the day of that stored row, on the stored basis, if anything."""
        if self.history.origins[place] == origin:
            return np.asarray(self.history.values[place])
        lost = (self.overruled.days == self.history.days[place]) & (
            self.overruled.origins == origin
        )
        return np.asarray(self.overruled.values[lost][0, :-1]) if lost.any() else None

    def rebase(self, scaling: Scaling, download: History) -> None:
        """Put the stored rows on the basis of a download."""
        for rows in (self.history, self.overruled):
            scaling.apply(rows)
        self.rebasings.append(scaling)
        self.earlier_bases.follow(scaling, download.days.max())

    def scale_incoming(self, incoming: History, scaling: Scaling) -> None:
        """Put an older download's rows on the stored basis."""
        scaling.apply(incoming)
        self.incoming_scalings.append(scaling)
        self.earlier_bases.add(scaling, incoming.days.max(initial=0))

    def _is_earlier_basis(self, factor: Factor, column: int, incoming: History) -> bool:
        known = self.earlier_bases.factors(column, incoming.days[0])
        return bool((np.abs(known * factor.value - 1) < _ROUNDED_FACTOR).any())

    def _prevails(self, incoming: History, at: Indices, shared: Indices) -> Flags:
        new, old = incoming[shared], self.history[at]
        pairs, pair_of = np.unique(
            new.origins.astype(np.intp) << 32 | old.origins, return_inverse=True
        )
        prevails: Flags = np.array([self.overrides(*divmod(p, 2**32)) for p in pairs.tolist()])[
            pair_of
        ]
        _, rows, lost = np.intersect1d(new.keys, self.overruled.keys, return_indices=True)
        now, then, stored = new.values[rows], self.overruled.values[lost], old.values[rows]
        says_more = differ(then[:, BARS], now[:, BARS]).any(axis=1)
        says_more &= ~differ(stored[:, CLOSE], now[:, CLOSE])
        repeats = ~differ(then[:, [CLOSE, -1]], now[:, [CLOSE]]).all(axis=1) & ~says_more
        prevails[rows[repeats & (old.origins != new.origins)[rows]]] = False
        return prevails

    def _align(
        self,
        factor: Factor,
        column: int,
        incoming: History,
        at: Indices,
        shared: Indices,
        prevails: Flags,
    ) -> Flags:
        """Bring both onto the newer one's basis. Returns the shared days that a factor explains."""
        stored = self.history
        old, new = stored.values[at, column], incoming.values[shared, column]
        if not self._is_plausible(factor, column, incoming, at, shared):
            return np.zeros(len(at), bool)
        last = factor.through
        # Where later days are as they were, the vendor has adjusted for an event after the fact.
        partial = bool((~differ(old, new) & ~np.isnan(old + new))[last + 1 :].any())
        through = stored.days[at[last]] if partial else ALL_DAYS
        beyond = incoming.days[-1] - stored.days[-1]
        newer = prevails[last] if partial else beyond > 0 or (beyond == 0 and prevails[-1])
        if not newer:
            self.scale_incoming(incoming, Scaling(column, 1 / factor.value, through))
            return factor.agrees
        marker = last if partial else len(at) - 1
        self._take_over(at[marker : marker + 1], incoming.origins[shared[marker : marker + 1]])
        if partial and not any(revision[0] == through for revision in self.revisions):
            self._record(stored[at[last : last + 1]], incoming[shared[last : last + 1]])
        self.rebase(Scaling(column, factor.value, through), incoming)
        if column == CLOSE and np.isnan(incoming.values[:, ADJUSTED]).all():
            self.rebase(Scaling(ADJUSTED, factor.value, through), incoming)
        return factor.agrees

    def _is_plausible(
        self, factor: Factor, column: int, incoming: History, at: Indices, shared: Indices
    ) -> bool:
        stored = self.history.values
        old, new = stored[at, column], incoming.values[shared, column]
        first, last = int(np.argmax(factor.agrees)), factor.through
        for row, neighbour in ((first, at[first] - 1), (last, at[last] + 1)):
            outside = 0 <= neighbour < len(stored) and neighbour not in at
            if outside and mends_a_jump(old[row], new[row], stored[neighbour, column]):
                return False
        if np.count_nonzero(factor.agrees) >= DAYS_FOR_A_FACTOR:
            return True
        # A day or two prove nothing alone, except where the delivery carries on from them.
        if at[-1] < len(stored) - 1 or shared[-1] == len(incoming) - 1 or not factor.agrees.all():
            return False
        splits = np.nanprod(incoming.values[shared[-1] + 1 :, SPLIT])
        closes = stored[at, CLOSE], incoming.values[shared, CLOSE]
        return bool(
            np.ptp(old) > 0
            or (splits != 1 and abs(factor.value * splits - 1) < 0.01)
            or (column == ADJUSTED and not differ(*closes).any())
        )

    def _align_without_overlap(self, incoming: History) -> None:
        """Join two downloads that share no day.

        Adjustments only shrink with time. If the earlier download ends unadjusted and the later
        starts adjusted, dividends were paid after the earlier one was made.
        """
        earlier, later = sorted((self.history, incoming), key=lambda history: history.days[0])
        (close, adjusted), start = earlier.values[-1, [CLOSE, ADJUSTED]], later.values[0]
        if earlier.days[-1] > later.days[0] or not abs(adjusted - close) <= NOISE * close:
            return
        if 0 < start[ADJUSTED] < start[CLOSE] * (1 - NOISE):
            scaling = Scaling(ADJUSTED, start[ADJUSTED] / start[CLOSE], earlier.days[-1])
            if earlier is self.history:
                self.rebase(scaling, incoming)
            else:
                self.scale_incoming(incoming, scaling)

    def _correct(self, new: History, at: Indices, prevails: Flags, explained: Flags) -> Flags:
        """Replace what still differs on the shared days. Returns where the stored price stands."""
        old = self.history[at]
        prices = [CLOSE, ADJUSTED]
        differs = differ(old.values[:, prices], new.values[:, prices])
        disputed: Flags = np.any(differs & ~explained, axis=1)
        breaks = np.flatnonzero(np.diff(at[disputed], prepend=-2, append=-2) != 1)
        self.longest_dispute = int(np.diff(breaks).max(initial=0))
        # Beside a factor, rounding may leave more than noise: take the vendor's own figure.
        bars = differ(old.values[:, BARS], new.values[:, BARS]).any(axis=1)
        rebased = explained.any(axis=1) & bool(self.rebasings)
        replaced = (differs.any(axis=1) | bars | rebased) & prevails
        # A vendor that counts volume in its own way corrects nothing.
        bars &= ~explained.any(axis=1) & (np.count_nonzero(bars) < DAYS_FOR_ANOTHER_SERIES)
        gained = np.isnan(old.values) & ~np.isnan(new.values) & ~disputed[:, None]
        gained[:, EVENTS] |= (
            differ(old.values[:, EVENTS], new.values[:, EVENTS]) & prevails[:, None]
        )

        merged = np.where(np.isnan(new.values), old.values, new.values)
        # A source without adjusted closes corrects them through the close.
        follows = np.isnan(new.values[:, ADJUSTED]) & (old.values[:, CLOSE] != 0)
        follows &= differ(old.values[:, ADJUSTED], new.values[:, CLOSE])
        merged[follows, ADJUSTED] *= new.values[follows, CLOSE] / old.values[follows, CLOSE]
        taken = gained | replaced[:, None]
        corrected, lost = disputed & prevails, disputed & ~prevails
        self._record(old[corrected], History(new.days, merged, new.origins)[corrected])
        changed = (disputed | bars) & prevails
        self._take_over(at[changed], new.origins[changed])
        self._overrule(new[lost])
        self.history.values[at] = np.where(taken, merged, old.values)
        return lost

    def _take_over(self, rows: Indices, origins: NDArray[np.int32]) -> None:
        old = self.history[rows]
        others = old.origins != origins
        if len(self.overruled):
            winners = History(old.days, old.values, origins).keys[others]
            self.overruled = self.overruled[~np.isin(self.overruled.keys, winners)]
        rolled_out = old.days < np.array([self.first_day(each) for each in origins.tolist()])
        self._overrule(old[others | rolled_out])
        self.history.origins[rows] = origins

    def _overrule(self, rows: History) -> None:
        if len(rows):
            others = self.overruled[~np.isin(self.overruled.keys, rows.keys)]
            self.overruled = History.joined([others, _as_overruled(rows)])

    def _record(self, old: History, new: History) -> None:
        prices = [rows.values[:, column] for column in (CLOSE, ADJUSTED) for rows in (old, new)]
        self.revisions.extend(zip(old.days.tolist(), *prices, new.origins, strict=True))
