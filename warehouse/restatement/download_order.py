"""The order in which downloads that are read together meet a symbol's history."""

import numpy as np
from numpy.typing import NDArray

from warehouse.restatement.comparison import DAYS_FOR_A_FACTOR
from warehouse.restatement.history import History, Indices


def in_turn(
    incoming: History, stored_days: NDArray[np.int32], ranks: Indices, *, one_by_one: bool
) -> list[Indices]:
    """The rows of each origin, in the order in which to apply them. `ranks` is `Origins.ranks`.

    Downloads go by last date, so that each overlaps the one before. One that is too short to
    show its basis follows those that are older than it, and is re-based by the later ones.
    """
    ids, origin_of, sizes = np.unique(incoming.origins, return_inverse=True, return_counts=True)
    by_date, precedence = ranks[:, ids]
    short, oldest_first = sizes < DAYS_FOR_A_FACTOR, np.argsort(precedence)
    after = np.empty_like(by_date)
    after[oldest_first] = np.maximum.accumulate(np.where(short, -1, by_date)[oldest_first])
    turn = np.argsort(np.lexsort((precedence, np.where(short, after, by_date))))[origin_of]
    order = np.argsort(turn, kind="stable")
    # Thousands of one-day files in a row that nothing contradicts can be applied at once.
    _, day_of, claims = np.unique(incoming.days, return_inverse=True, return_counts=True)
    alone = (sizes[origin_of] == 1) & (claims[day_of] == 1) & ~np.isin(incoming.days, stored_days)
    breaks = np.flatnonzero(np.diff(np.where(alone & (not one_by_one), -1, turn)[order])) + 1
    return [np.sort(part) for part in np.split(order, breaks)]
