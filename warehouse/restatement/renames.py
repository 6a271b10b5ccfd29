"""A renamed symbol's names: each keeps the rows delivered under it, and all form one series."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from warehouse.restatement.comparison import (
    DAYS_FOR_A_FACTOR,
    DAYS_FOR_ANOTHER_SERIES,
    Flags,
    is_scattered,
)
from warehouse.restatement.contradictions import attempt
from warehouse.restatement.corrections import Restatement
from warehouse.restatement.history import History
from warehouse.store.symbols import is_removed

OLDEST_NAME_FIRST = (-pl.col("later_names"), pl.col("first_date"), pl.col("symbol"))


@dataclass
class Name:
    """One name's stored rows."""

    symbol: str
    removed: str | None
    restatement: Restatement

    def shown(self, rows: History) -> History:
        """A copy of the rows that are not removed under this name."""
        return rows[~is_removed(rows.dates, self.removed)]


def join(names: Sequence[Name], empty: History) -> tuple[History, list[str]]:
    """The names' rows as one series, and where they contradict each other.

    `names` go from the oldest to the newest. In a contradiction, the later name's prices count.
    """
    if not names:
        return empty, []
    joined = Restatement(empty, names[0].restatement.overrides)
    previous, contradictions = "", []
    for name in names:
        rows = name.shown(name.restatement.history)
        corrects = _corrections(joined, rows)
        if len(series := rows[~corrects]):
            at, shared = joined.overlap(series)
            # A jump under the old name that the new one lacks is how a reused ticker looks.
            outcome = attempt(joined, series, at, shared, guessed=bool(len(at)), may_mend=False)
            if isinstance(outcome, str):
                contradictions.append(
                    f'"{previous}" and "{name.symbol}" are different series, which a rename '
                    f"cannot join: {outcome}"
                )
                joined.history = joined.history[joined.history.days < series.days[0]]
                joined.apply(series)
            else:
                joined, _ = outcome
            previous = name.symbol
        if corrects.any():
            joined.apply(rows[corrects], may_rebase=False)
    return joined.history, contradictions


def _corrections(earlier: Restatement, rows: History) -> Flags:
    """The rows, few or scattered, that came under a later name to correct an earlier name's."""
    at, shared = earlier.overlap(rows)
    _, origin_of, sizes = np.unique(rows.origins, return_inverse=True, return_counts=True)
    few = sizes[origin_of[shared]] <= DAYS_FOR_A_FACTOR
    scattered = np.zeros(len(rows), bool)
    for origin in np.unique(origin_of[shared[~few]]):
        own = origin_of[shared] == origin
        scattered[shared[own]] = own.sum() == sizes[origin] and is_scattered(at[own])
    few |= scattered[shared]
    pairs = zip(earlier.history.origins[at[few]], rows.origins[shared[few]], strict=True)
    corrects = np.zeros(len(rows), bool)
    corrects[shared[few]] = [not earlier.overrides(int(old), int(new)) for old, new in pairs]
    places = at[corrects[shared]]
    return corrects & (len(places) < DAYS_FOR_ANOTHER_SERIES or scattered | is_scattered(places))


def hand_back(names: Sequence[Name], incoming: Sequence[History]) -> None:
    """Move the newest name's rows to the earlier name under which their own origin has them.

    A store that was rebuilt from the published prices has all rows under the newest name.
    """
    newest = names[-1].restatement
    for name, sent in zip(names[:-1], incoming, strict=False):
        own, stored = name.restatement, newest.history
        taken = np.isin(stored.days, np.append(incoming[-1].days, own.history.days))
        moves = np.isin(stored.keys, name.shown(sent).keys) & ~taken
        if moves.any():
            own.insert(stored[moves])
            newest.history = stored[~moves]


def share_basis(names: Sequence[Name], incoming: Sequence[History]) -> None:
    """Re-base all names, or their `incoming` rows of one origin, as that would one symbol.

    A download under the new name is all that tells of a split to the old name's rows.
    """
    sent = History.joined([*map(Name.shown, names, incoming)][::-1])
    joined = Restatement(join(names, sent[:0])[0], names[0].restatement.overrides)
    if len(sent):
        joined.apply(sent[np.unique(sent.days, return_index=True)[1]])
    for name, rows in zip(names, incoming, strict=True):
        for scaling in joined.incoming_scalings:
            name.restatement.scale_incoming(rows, scaling)
        # Enough days in common show the factor, and tell its rounding from corrections.
        if len(name.restatement.overlap(rows)[0]) < DAYS_FOR_A_FACTOR:
            for scaling in joined.rebasings:
                name.restatement.rebase(scaling, sent)
