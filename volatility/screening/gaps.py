"""Gaps, frozen prices and filled days, measured in the weekdays on which a symbol trades."""

from collections.abc import Sequence
from math import exp

import numpy as np
from numpy.typing import NDArray

from volatility.arrays import Days, Flags, Floats, Ints
from volatility.compilation import compiled
from volatility.screening.histories import Histories
from volatility.screening.labels import Factors, Label, RowLabels, label_at
from volatility.sessions import WEEKDAYS, are_holidays

Masks = NDArray[np.uint8]

FROZEN_SESSIONS = 5
LONG_GAP = 7  # missed sessions; the longest yearly holidays, in China and Japan, close six
LARGE = 0.25  # the least log move that is looked at, as the way back from a huge one

_WEEK_MEMORY = 125  # price changes from which the week is learnt
_WEEK_SHARE = 25  # a weekday trades if it has one in this many of them
_WEEK_KNOWN = 30  # with fewer changes, Monday to Friday trade in any case
_FAR = 3.0  # standard deviations of the move across a gap
_LATE = 10  # sessions of a gap after which the old returns are a poor guide ...
_TOO_LATE = 126  # ... and no guide at all
_LOW, _HIGH = exp(-LARGE), exp(LARGE)


def label_days(
    histories: Histories, calendars: Sequence[str | None]
) -> tuple[RowLabels, Masks, Ints]:
    """The labels that dates and repeats give, each row's week mask, and the large moves' rows."""
    size, close = len(histories.days), histories.close
    holiday, untraded = np.zeros(size, np.bool_), np.zeros(size, np.bool_)
    if any(calendars) or histories.has("volume"):
        rows = np.flatnonzero(close[1:] == close[:-1]) + 1
        if any(calendars):
            codes = np.array(calendars, dtype=object)[histories.owners(rows)]
            holiday[rows] = are_holidays(histories.days[rows], codes.tolist())
        volume, before = histories.column("volume", rows), histories.column("volume", rows - 1)
        # A symbol that never has a volume, such as an index, shows nothing by its absence.
        recent = np.maximum(rows[:, None] - np.arange(1, 5), histories.firsts(rows)[:, None])
        counted = (histories.column("volume", recent) > 0).any(axis=1)
        untraded[rows] = counted & (~(volume > 0) | (volume == before))
    labels = RowLabels(np.zeros(size, np.int8), np.zeros(size, np.int8), np.zeros(size, np.int16))
    masks, large = np.empty(size, np.uint8), np.zeros(size, np.bool_)
    arrays = histories.days, close, histories.ratio
    _scan(histories.bounds, *arrays, holiday, untraded, labels, masks, large)
    return labels, masks, np.flatnonzero(large)


def gap_lengths(histories: Histories, labels: RowLabels, masks: Masks, rows: Ints) -> Floats:
    """About how many sessions the move to each row spans, from the last price that moved."""
    elapsed = histories.days[rows] - histories.days[last_unfrozen(labels, rows - 1)]
    sessions: Floats = np.round(elapsed / 7 * np.bitwise_count(masks[rows]))
    return sessions.clip(min=1)


def label_gaps(
    histories: Histories, labels: RowLabels, masks: Masks, factors: Factors, decided: Ints
) -> None:
    """Mark the gaps after which the forecast may be too low, the move being left out."""
    rows = np.flatnonzero(labels.early == Label.RESUMED.value)
    rows = np.setdiff1d(rows, decided)
    sessions = gap_lengths(histories, labels, masks, rows)
    move = np.abs(np.log(histories.ratio[rows] / factors.at(rows)))
    far = move > _FAR * histories.usual_moves(rows) * np.sqrt(sessions)
    labels.record(rows[sessions > _LATE], Label.RESUMED_LATE)
    labels.record(rows[far | (sessions > _TOO_LATE)], Label.RESUMED_FAR)


@compiled()
def last_unfrozen(labels: RowLabels, rows: Ints) -> Ints:
    """Each row; or, if its price is known by then to be frozen, the last row before the freeze."""
    unfrozen = rows.copy()
    for index in range(len(rows)):
        row = rows[index]
        while True:
            label = label_at(labels, row, rows[index])
            if label != Label.FROZEN and label != Label.FILLED:
                break
            row -= 1
            if label == Label.FROZEN or unfrozen[index] != rows[index]:
                unfrozen[index] = row
    return unfrozen


@compiled()
def return_origins(labels: RowLabels, rows: Ints, firsts: Ints) -> Ints:
    """The row that each row's return starts from."""
    origins = rows.copy()
    for index in range(len(rows)):
        for _ in range(2 if labels.early[rows[index]] == Label.BRIDGE else 1):
            origins[index] = max(origins[index] - 1, firsts[index])
            while labels.early[origins[index]] == Label.FILLED:
                origins[index] -= 1
    return origins


@compiled()
def _scan(
    bounds: Ints,
    days: Days,
    close: Floats,
    ratio: Floats,
    holiday: Flags,
    untraded: Flags,
    labels: RowLabels,
    masks: Masks,
    large: Flags,
) -> None:
    early, final, delay = labels
    weekdays = np.zeros(_WEEK_MEMORY, np.int64)  # of the latest changes, as a ring
    counts = np.zeros(7, np.int64)
    for symbol in range(len(bounds) - 1):
        first = bounds[symbol]
        early[first] = final[first] = Label.FIRST_PRICE
        masks[first] = mask = WEEKDAYS
        counts[:] = 0
        changes, slot, repeats, last_change, last_filled = 0, 0, 0, first, days[first] - 8
        for row in range(first + 1, bounds[symbol + 1]):
            weekday = (days[row] + 3) % 7
            missed = 0
            if days[row] - days[row - 1] > LONG_GAP:
                for day in range(days[row - 1] + 1, min(days[row], days[row - 1] + 64)):
                    missed += mask >> (day + 3) % 7 & 1

            # Rounding can move an adjusted close a little while the close stands still.
            if ratio[row] == 1 or (close[row] == close[row - 1] and not abs(ratio[row] - 1) > 1e-6):
                masks[row] = mask
                # A source that fills weekends fills holidays too, and those have no volume.
                fills_holidays = untraded[row] and days[row] - last_filled < 7
                if holiday[row] or not mask >> weekday & 1:
                    early[row] = final[row] = Label.FILLED
                    last_filled = days[row]
                    continue
                repeats += 1
                if repeats >= FROZEN_SESSIONS:
                    early[row] = final[row] = Label.FROZEN
                elif missed >= LONG_GAP or fills_holidays:
                    early[row] = final[row] = Label.FILLED
                else:
                    early[row] = final[row] = Label.UNCHANGED
                if repeats == FROZEN_SESSIONS:
                    for earlier in range(last_change + 1, row):
                        if early[earlier] == Label.UNCHANGED:
                            final[earlier], delay[earlier] = Label.FROZEN, row - earlier
                continue

            if repeats >= FROZEN_SESSIONS or missed >= LONG_GAP:
                early[row] = final[row] = Label.RESUMED
            if ratio[row] < _LOW or ratio[row] > _HIGH:
                large[row] = True
            repeats, last_change = 0, row

            counts[weekday] += 1
            if changes < _WEEK_MEMORY:
                changes += 1
                mask = WEEKDAYS if changes < _WEEK_KNOWN else 0
                for other in range(7):
                    if counts[other] >= max(1, changes // _WEEK_SHARE):
                        mask |= 1 << other
            else:
                counts[weekdays[slot]] -= 1
                if counts[weekdays[slot]] < _WEEK_MEMORY // _WEEK_SHARE:
                    mask &= ~(1 << weekdays[slot])
                if counts[weekday] >= _WEEK_MEMORY // _WEEK_SHARE:
                    mask |= 1 << weekday
            weekdays[slot] = weekday
            slot = slot + 1 if slot + 1 < _WEEK_MEMORY else 0
            masks[row] = mask
