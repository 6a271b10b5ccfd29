"""Files with only a few of a symbol's days, which cannot show their basis.

Read again or mended after a split or a dividend, such a file would pass for a correction, and put
its prices back on the old basis.
"""

import numpy as np

from schemas.price_columns import NOISE
from warehouse.restatement.bases import SAME_BASIS, EarlierBases, Scaling
from warehouse.restatement.comparison import (
    DAYS_FOR_A_FACTOR,
    LARGE_MOVE,
    LEADING_DAYS,
    Floats,
    differ,
    mends_a_jump,
    tick,
)
from warehouse.restatement.corrections import Restatement
from warehouse.restatement.history import ADJUSTED, CLOSE, History

_LONGEST_GAP = 10  # days, over which the prices on either side still show the level


def to_stored_basis(stored: Restatement, incoming: History, *, inherited: bool) -> None:
    """Scale, in place, such files' rows that are on an earlier basis.

    An `inherited` file is as it was when its rows went into a store that kept no record of bases.
    """
    days = stored.history.days
    if not len(days):
        return
    _, origin_of, sizes = np.unique(incoming.origins, return_inverse=True, return_counts=True)
    places = np.minimum(days.searchsorted(incoming.days), len(days) - 1)
    before, following = days[np.maximum(places - 1, 0)], days[places]
    fills_gap = (before < incoming.days) & (incoming.days < following)
    placed = (following == incoming.days) | (fills_gap & (following - before <= _LONGEST_GAP))
    # A few more days that are all stored show no basis either, once one has been corrected.
    only_repeats = np.bincount(origin_of, following != incoming.days) == 0
    short = (sizes < DAYS_FOR_A_FACTOR) | (only_repeats & (sizes <= LEADING_DAYS))
    for index in np.flatnonzero(placed & short[origin_of]):
        row, place = incoming[index : index + 1], int(places[index])
        around = stored.history[max(place - 1, 0) : place + (1 if fills_gap[index] else 2)]
        neighbours = around[~np.isin(around.days, incoming.days)].values
        if fills_gap[index]:
            _fit_in(stored.earlier_bases, row, neighbours)
        else:
            _align(stored, place, row, neighbours, inherited)


def _fit_in(bases: EarlierBases, row: History, neighbours: Floats) -> None:
    """A late day has only the prices on either side to go by."""
    _scale(row, _mending_factor(bases.factors(CLOSE, row.days[0]), row, neighbours[:, CLOSE]))
    if neighbours[0, CLOSE] and _lacks_adjustment(row.values[0], neighbours[0], neighbours):
        row.values[0, ADJUSTED] *= neighbours[0, ADJUSTED] / neighbours[0, CLOSE]


def _align(
    stored: Restatement, place: int, row: History, neighbours: Floats, inherited: bool
) -> None:
    """A stored day is compared with what its origin gave for it, or else with what is stored."""
    bases, current, new = stored.earlier_bases, stored.history.values[place], row.values[0]
    sent = stored.sent_before(place, int(row.origins[0]))
    earlier = current if sent is None else sent
    mended = [mends_a_jump(current[CLOSE], new[CLOSE], price) for price in neighbours[:, CLOSE]]
    # Beside a jump that is not its own, an origin's price fits the old basis on that side.
    if (any(mended) and (sent is None or all(mended))) or not earlier[CLOSE] * new[CLOSE] > 0:
        return
    rounding = _rounding(earlier, new)
    if inherited and sent is not None:
        _learn(bases, earlier, row, rounding)
    factor, factors = 1.0, bases.factors(CLOSE, row.days[0])
    if len(factors) and differ(earlier, new)[CLOSE]:
        errors = np.abs(factors * new[CLOSE] / earlier[CLOSE] - 1)
        factor = float(factors[errors.argmin()])
        # Within rounding, a dividend's small factor would explain away another file's corrections.
        is_doubtful = sent is None and abs(np.log(factor)) < LARGE_MOVE
        if errors.min() > (SAME_BASIS if is_doubtful else rounding):
            factor = _mending_factor(factors, row, np.append(neighbours[:, CLOSE], current[CLOSE]))
    if factor != 1:
        _scale(row, factor)
        np.copyto(new, earlier, where=np.abs(new - earlier) <= rounding * np.abs(earlier))
    followed = new[CLOSE] * earlier[ADJUSTED] / earlier[CLOSE]
    rebased = bases.factors(ADJUSTED, row.days[0]) / factor * new[ADJUSTED]
    is_known = (np.abs(rebased - followed) <= rounding * abs(followed)).any()
    if is_known or _lacks_adjustment(new, earlier, neighbours):
        new[ADJUSTED] = followed


def _scale(row: History, factor: float) -> None:
    for column in CLOSE, ADJUSTED:
        Scaling(column, factor).apply(row)


def _rounding(earlier: Floats, new: Floats) -> float:
    """Relative. The download that re-based a price may have rounded it again, to like decimals."""
    closes = np.array([earlier[CLOSE], new[CLOSE]])
    least = np.nanmin(np.abs([*closes, earlier[ADJUSTED] or np.nan]))
    return float(SAME_BASIS + max(tick(closes[:1]), tick(closes[1:])) / least)


def _learn(bases: EarlierBases, earlier: Floats, row: History, rounding: float) -> None:
    for column in CLOSE, ADJUSTED:
        old, new = earlier[column], row.values[0, column]
        if old * new > 0 and abs(old / new - 1) > NOISE:
            bases.add(Scaling(column, old / new), row.days[0], rounding / 2)


def _mending_factor(factors: Floats, row: History, around: Floats) -> float:
    """The factor without which the close would be a jump from those around it; else 1."""
    new, level = row.values[0, CLOSE], float(np.median(around))
    nearest = min(factors.tolist(), key=lambda factor: abs(factor * new - level), default=1.0)
    return nearest if mends_a_jump(new, nearest * new, level) else 1.0


def _lacks_adjustment(new: Floats, stored: Floats, neighbours: Floats) -> bool:
    """Whether the row is unadjusted, as on its own day, among rows that are adjusted."""
    is_unadjusted = abs(new[ADJUSTED] - new[CLOSE]) <= NOISE * abs(new[CLOSE])
    among_adjusted = differ(neighbours[:, CLOSE], neighbours[:, ADJUSTED]).any()
    return bool(is_unadjusted and among_adjusted and stored[ADJUSTED] < stored[CLOSE])
