"""Gaps, frozen prices and filled days, measured in the weekdays on which a symbol trades."""

from collections.abc import Sequence
from math import exp
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from volatility.arrays import Days, Flags, Floats, Ints
from volatility.compilation import compiled
from volatility.screening.histories import Histories
from volatility.screening.labels import Codes, Factors, Label, RowLabels, label_at
from volatility.screening.repeats import Repeat, explain_repeats
from volatility.screening.week import count_change, new_week
from volatility.sessions import WEEKDAYS

Masks = NDArray[np.uint8]

FROZEN_SESSIONS = 5
LONG_GAP = 7  # missed sessions; the longest yearly holidays, in China and Japan, close six
LARGE = 0.17  # the least log move that is looked at: a 5:4 split on a day of +5%

_SPACED = 5  # days between two prices, from which they are not daily
_NEW_LISTING = 366  # days without a change of price, after which a ticker may be another firm's
_FEW_REPEATS = 0.15  # the share of repeated closes up to which a symbol is liquid
_FAR = 3.0  # standard deviations of the move across a gap
_LATE = 10  # sessions of a gap after which the old returns are a poor guide ...
_TOO_LATE = 126  # ... and no guide at all
_LOW, _HIGH = exp(-LARGE), exp(LARGE)


class Timing(NamedTuple):
    """What the dates of its symbol's prices show at each row."""

    masks: Masks  # the weekdays on which it trades; bit 0 is Monday
    sparse: Flags  # its prices are weekly or rarer at this time
    relisted: Flags  # its price moves again after more than a year


def label_days(
    histories: Histories, calendars: Sequence[str | None]
) -> tuple[RowLabels, Timing, Ints]:
    """The labels that dates and repeats give, the timing, and the large moves' rows."""
    size = len(histories.days)
    labels = RowLabels(np.zeros(size, np.int8), np.zeros(size, np.int8), np.zeros(size, np.int16))
    timing = Timing(np.empty(size, np.uint8), np.zeros(size, np.bool_), np.zeros(size, np.bool_))
    large, repeats = np.zeros(size, np.bool_), explain_repeats(histories, calendars)
    arrays = histories.days, histories.close, histories.ratio
    _scan(histories.bounds, *arrays, repeats, new_week(), labels, timing, large)
    return labels, timing, np.flatnonzero(large)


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
    explained: Codes,
    week: Ints,
    labels: RowLabels,
    timing: Timing,
    large: Flags,
) -> None:
    early, final, delay = labels
    masks, sparse, relisted = timing
    for symbol in range(len(bounds) - 1):
        first = bounds[symbol]
        early[first] = final[first] = Label.FIRST_PRICE
        masks[first] = mask = WEEKDAYS
        changes, repeats, last_change = 0, 0, first
        repeat_share = 0.0  # of about the last 128 sessions
        fills_until = days[first]  # the source is known to fill closed days until then
        spaced, is_sparse = 0, False  # a bit for each of the last five changes that came late
        for row in range(first + 1, bounds[symbol + 1]):
            day, missed = days[row], 0
            if day - days[row - 1] > LONG_GAP:
                for between in range(days[row - 1] + 1, min(day, days[row - 1] + 64)):
                    missed += mask >> (between + 3) % 7 & 1

            # Rounding can move an adjusted close a little while the close stands still.
            if ratio[row] == 1 or (close[row] == close[row - 1] and not abs(ratio[row] - 1) > 1e-6):
                masks[row], sparse[row], why = mask, is_sparse, explained[row]
                if why == Repeat.HOLIDAY or not mask >> (day + 3) % 7 & 1:
                    early[row] = final[row] = Label.FILLED
                    fills_until = day + 6
                    continue
                repeats += 1
                repeat_share += (1 - repeat_share) / 128
                label = _label_repeat(why, repeats, day <= fills_until, repeat_share)
                if missed >= LONG_GAP and label == Label.UNCHANGED:
                    label = Label.FILLED
                early[row] = final[row] = label
                if repeats == FROZEN_SESSIONS:
                    for earlier in range(last_change + 1, row):
                        if early[earlier] == Label.UNCHANGED:
                            final[earlier], delay[earlier] = Label.FROZEN, row - earlier
                continue

            elapsed = day - days[last_change]
            if spaced or elapsed >= _SPACED:
                # A repeat that stays in the sample is a daily price, however rare the changes.
                late = elapsed >= _SPACED and (repeats == 0 or day - days[row - 1] >= _SPACED)
                spaced = (spaced << 1 | late) & 0b11111
                count = 0
                for bit in range(5):
                    count += spaced >> bit & 1
                if is_sparse and count < 3:
                    changes = 0  # the week is learnt anew
                sparse[row] = is_sparse = count >= 3
                relisted[row] = elapsed > _NEW_LISTING
            # A month is the usual step of monthly prices, and no gap.
            is_gap = missed >= LONG_GAP and not (is_sparse and elapsed < _NEW_LISTING / 3)
            if repeats >= FROZEN_SESSIONS or is_gap or elapsed > _NEW_LISTING:
                early[row] = final[row] = Label.RESUMED
            if ratio[row] < _LOW or ratio[row] > _HIGH:
                large[row] = True
            masks[row] = mask = count_change(week, mask, changes, (day + 3) % 7)
            changes, repeats, last_change = changes + 1, 0, row
            repeat_share *= 127 / 128


@compiled()
def _label_repeat(why: int, repeats: int, source_fills: bool, repeat_share: float) -> Label:
    """The label of the latest in a run of `repeats` unchanged closes on trading weekdays."""
    if repeats >= FROZEN_SESSIONS:
        return Label.FROZEN
    if why == Repeat.COPY:
        return Label.FILLED if source_fills and repeats == 1 else Label.FROZEN
    # A liquid symbol trades whenever its market is open. An illiquid one's zeros are its own.
    closed = why == Repeat.UNTRADED or (source_fills and why != Repeat.TRADED)
    return Label.FILLED if closed and repeat_share < _FEW_REPEATS else Label.UNCHANGED
