"""How two versions of a series relate on the days that both have."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from schemas.price_columns import NOISE

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

LEADING_DAYS = 5
DAYS_FOR_A_FACTOR = 3
DAYS_FOR_ANOTHER_SERIES = 20
LARGE_MOVE = 0.1  # in log price
FOREIGN_LEVEL = 0.3  # in log price: no correction or dividend explains it


@dataclass(frozen=True)
class Factor:
    """`new = value * old` on the `agrees` days, the last of which is `through`."""

    value: float
    agrees: Flags

    @property
    def through(self) -> int:
        """The index of the last day that agrees."""
        return int(np.flatnonzero(self.agrees)[-1])


def differ(old: Floats, new: Floats) -> Flags:
    """Where both have a value, and more than noise lies between them."""
    return np.abs(new - old) > NOISE * np.abs(old)


def leading_factor(old: Floats, new: Floats) -> Factor | None:
    """The constant other than 1 by which the overlap differs from its start on, if any."""
    usable = old * new > 0
    lead = np.flatnonzero(usable)[:LEADING_DAYS]
    if not differ(old, new)[usable].any():
        return None
    ratios = new[usable] / old[usable]
    ticks = tick(old[usable]), tick(new[usable])
    # Early prices may be too coarse to show a small factor, so the whole overlap speaks first.
    for candidate in (np.median(ratios), 1.0, np.median(ratios[:LEADING_DAYS])):
        if abs(candidate - 1) <= NOISE:
            if 2 * np.count_nonzero(~differ(old, new)[lead]) > len(lead):
                return None
            continue
        rounding = ticks[0] * candidate + ticks[1]
        agrees = usable & (np.abs(new - candidate * old) <= NOISE * np.abs(new) + rounding)
        # The first day that is as it was ends the factor's reach, unless rounding hides it there.
        moved = np.abs(new - candidate * old) <= np.abs(new - old)
        votes = np.where(agrees & moved, 1, -1) * usable
        agrees[np.argmax(np.cumsum(votes)) + 1 :] = False
        if 2 * np.count_nonzero(agrees[lead]) > len(lead) and _most_moved(old, new, agrees):
            return Factor(float(np.abs(new[agrees]).sum() / np.abs(old[agrees]).sum()), agrees)
    return None


def is_scattered(places: NDArray[np.intp]) -> bool:
    """Whether ascending rows are at most half of those that they span, as corrections are."""
    return bool(2 * len(places) <= places[-1] - places[0])


def mends_a_jump(old: float, new: float, neighbour: float) -> bool:
    """Whether `new` fits the stored price beside it where `old` plainly did not."""
    if not (old * neighbour > 0 and new * neighbour > 0):
        return False
    was, now = abs(np.log(old / neighbour)), abs(np.log(new / neighbour))
    return bool(was > 2 * LARGE_MOVE and now < was / 3)


def moves_apart(old: Floats, new: Floats) -> bool:
    """Whether the day-to-day moves are unrelated: no factor or handful of corrections does that."""
    if len(old) < DAYS_FOR_A_FACTOR or 2 * np.count_nonzero(differ(old, new)) <= len(old):
        return False
    rounding = tick(old) + tick(new)
    if (old > 0).all() and (new > 0).all():
        rounding = float(tick(old) / np.median(old) + tick(new) / np.median(new))
        old, new = np.log(old), np.log(new)
    old_moves, new_moves = np.diff(old), np.diff(new)
    usual = max(np.median(np.abs(old_moves)), np.median(np.abs(new_moves)))
    return bool(np.median(np.abs(new_moves - old_moves)) > max(usual / 3, 2 * NOISE + rounding))


def distance(old: Floats, new: Floats) -> float:
    """The usual gap between two series, about as a difference of log prices."""
    size = np.sqrt(np.abs(old * new))
    return float(np.median(np.abs(new - old) / np.maximum(size, np.finfo(float).tiny)))


def _most_moved(old: Floats, new: Floats, agrees: Flags) -> bool:
    """A correction or two within rounding of the rest are no factor."""
    return bool(2 * np.count_nonzero(differ(old, new)[agrees]) > np.count_nonzero(agrees))


def tick(prices: Floats) -> float:
    """The last decimal place that the prices were rounded to; 0 if none shows."""
    for decimals in range(2, 7):
        scaled = prices * 10.0**decimals
        if (np.abs(scaled - np.rint(scaled)) < 1e-6 + 1e-15 * np.abs(scaled)).all():
            # A few coarse prices would agree on any factor.
            return min(10.0**-decimals, float(np.median(np.abs(prices))) * 0.02)
    return 0.0
