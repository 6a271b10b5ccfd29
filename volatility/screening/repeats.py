"""What the calendar and the rest of the bar say of a close that repeats the last one."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from volatility.screening.histories import Histories
from volatility.screening.labels import Codes
from volatility.sessions import are_holidays


class Repeat(IntEnum):
    """Why a close may have stood still. Where several fit, the last applies."""

    UNEXPLAINED = 0
    UNTRADED = 1  # without volume or range, for a symbol that usually has one
    TRADED = 2  # on a volume or a range of its own, or on a calendar's session: a true zero
    COPY = 3  # the whole bar is the last one
    HOLIDAY = 4  # by the source's calendar


def explain_repeats(histories: Histories, calendars: Sequence[str | None]) -> Codes:
    """A `Repeat` for each row; it means nothing where the close moved."""
    close, days = histories.close, histories.days
    rows = np.flatnonzero(close[1:] == close[:-1]) + 1
    names = "high", "low", "volume"
    high, low, volume = (histories.column(name, rows) for name in names)
    last_high, last_low, last_volume = (histories.column(name, rows - 1) for name in names)
    # A symbol that never has a volume or a range, such as a fixing, shows nothing by their absence.
    recent = np.maximum(rows[:, None] - np.arange(1, 5), histories.firsts(rows)[:, None])
    recent_high, recent_low, recent_volume = (histories.column(name, recent) for name in names)
    shows_trading = ((recent_volume > 0) | (recent_high > recent_low)).any(axis=1)
    new_volume = (volume > 0) & (volume != last_volume)
    same_range = (high > low) & (high == last_high) & (low == last_low)
    # One lot at one price can happen twice running, so a flat bar is no copy.
    copy = ~new_volume & (same_range | (np.isnan(high + low) & (volume > 0)))

    kinds = np.zeros(len(rows), np.int8)
    kinds[shows_trading] = Repeat.UNTRADED
    kinds[new_volume | (high > low)] = Repeat.TRADED
    kinds[copy] = Repeat.COPY
    if any(calendars):
        codes = np.array(calendars, dtype=object)[histories.owners(rows)]
        kinds[codes.astype(bool) & (kinds == Repeat.UNEXPLAINED)] = Repeat.TRADED
        kinds[are_holidays(days[rows], codes.tolist())] = Repeat.HOLIDAY
    repeats = np.zeros(len(days), np.int8)
    repeats[rows] = kinds
    return repeats
