"""The weekdays on which a symbol trades, learnt from the days on which its price changes."""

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
# The lines of a week's memory. It is one array, since numba counts references to a tuple's.
_RING = 0  # the weekdays of the latest changes
_COUNTS = 1  # of those, by weekday
_LATEST = 2  # by weekday, the number of its latest change


def new_week() -> Ints:
    """Room for a symbol's memory of its week. `count_change` clears it at the first change."""
    return np.zeros((3, _MEMORY), np.int64)


@compiled(inline="always")
def count_change(week: Ints, mask: int, changes: int, weekday: int) -> int:
    """The week mask after a change on `weekday`, which follows `changes` earlier ones."""
    slot = changes % _MEMORY
    oldest = week[_RING, slot]
    if changes < _MEMORY:
        mask = WEEKDAYS if changes + 1 < _KNOWN else 0
        for other in range(7):
            if changes == 0:
                week[_COUNTS, other] = week[_LATEST, other] = 0
            week[_COUNTS, other] += other == weekday
            if week[_COUNTS, other] >= max(1, (changes + 1) // _SHARE):
                mask |= 1 << other
    elif oldest != weekday:
        week[_COUNTS, oldest] -= 1
        week[_COUNTS, weekday] += 1
        if week[_COUNTS, oldest] < _MEMORY // _SHARE:
            mask &= ~(1 << oldest)
        if week[_COUNTS, weekday] >= _MEMORY // _SHARE:
            mask |= 1 << weekday
    week[_RING, slot] = weekday
    is_new = not mask >> weekday & 1 and changes - week[_LATEST, weekday] <= 7
    week[_LATEST, weekday] = changes

    # The counts take months to forget a weekday that the exchange has moved or closed. Idleness
    # is counted in changes, so that a halt closes nothing, and looked for only now and then.
    if changes >= _KNOWN and (is_new or changes % 16 == 0):
        for idle in range(7):
            since = changes - week[_LATEST, idle]
            if mask >> idle & 1 and since >= (_REPLACED if is_new else _CLOSED):
                heir = weekday if is_new else _NO_DAY
                for earlier in range(_MEMORY):
                    if week[_RING, earlier] == idle:
                        week[_RING, earlier] = heir
                week[_COUNTS, heir] += week[_COUNTS, idle]
                week[_COUNTS, idle] = 0
                mask = mask & ~(1 << idle) | is_new << weekday
                is_new = False
    return mask
