"""The weekdays on which a symbol trades, learnt from the days on which its price changes."""

from typing import NamedTuple

import numpy as np

from volatility.arrays import Ints
from volatility.compilation import compiled
from volatility.sessions import WEEKDAYS

_MEMORY = 125  # price changes from which the week is learnt
_SHARE = 25  # a weekday trades if it has one in this many of them
_KNOWN = 30  # with fewer changes, Monday to Friday trade in any case
# Changes since a weekday's last, after which it is given up: ten where a new weekday has traded
# two weeks running, and otherwise more than any run of holidays explains.
_REPLACED, _CLOSED = 10, 35
_NO_DAY = 7


class Week(NamedTuple):
    """What is remembered of one symbol's latest changes."""

    weekdays: Ints  # of those changes, as a ring
    counts: Ints  # by weekday
    latest: Ints  # by weekday: the number of its latest change


def new_week() -> Week:
    """Room for that memory. `learn_week` clears it at a symbol's first change."""
    return Week(np.zeros(_MEMORY, np.int64), np.zeros(8, np.int64), np.zeros(7, np.int64))


@compiled(inline="always")
def learn_week(week: Week, mask: int, changes: int, day: int) -> int:
    """The week mask after a change on `day`, which follows `changes` earlier ones."""
    weekdays, counts, latest = week
    weekday, slot = (day + 3) % 7, changes % _MEMORY
    if changes >= _MEMORY and weekdays[slot] != weekday:
        counts[weekdays[slot]] -= 1
        counts[weekday] += 1
        if counts[weekdays[slot]] < _MEMORY // _SHARE:
            mask &= ~(1 << weekdays[slot])
        if counts[weekday] >= _MEMORY // _SHARE:
            mask |= 1 << weekday
    elif changes < _MEMORY:
        if changes == 0:
            for other in range(7):
                counts[other] = latest[other] = 0
        counts[weekday] += 1
        mask = WEEKDAYS if changes + 1 < _KNOWN else 0
        for other in range(7):
            if counts[other] >= max(1, (changes + 1) // _SHARE):
                mask |= 1 << other
    weekdays[slot] = weekday
    # A closed weekday is looked for only now and then, to keep this quick.
    if changes >= _KNOWN and (not mask >> weekday & 1 or changes % 16 == 0):
        mask = _follow_exchange(week, mask, changes, weekday)
    latest[weekday] = changes
    return mask


@compiled()
def _follow_exchange(week: Week, mask: int, changes: int, weekday: int) -> int:
    """Move or close a weekday that the exchange has given up, without waiting for the counts."""
    weekdays, counts, latest = week
    idle = -1
    for other in range(7):
        if mask >> other & 1 and (idle < 0 or latest[other] < latest[idle]):
            idle = other
    if idle < 0 or idle == weekday:
        return mask
    # Idleness is counted in changes, so that a halt or thin trading closes nothing.
    replaced = not mask >> weekday & 1 and changes - latest[weekday] <= 7
    if changes - latest[idle] < (_REPLACED if replaced else _CLOSED):
        return mask
    heir = weekday if replaced else _NO_DAY
    for slot in range(min(changes + 1, _MEMORY)):
        if weekdays[slot] == idle:
            weekdays[slot] = heir
    counts[heir] += counts[idle]
    counts[idle] = 0
    return mask & ~(1 << idle) | replaced << weekday
