"""Trading sessions: by an exchange's calendar where one is set, else by the symbol's own week."""

from collections.abc import Iterator, Sequence
from datetime import date
from functools import cache
from threading import Lock

import numpy as np

from schemas.errors import VolmillError, suggestion
from volatility.arrays import Days, Flags, Ints

WEEKDAYS = 0b0011111  # a week mask: bit 0 is Monday
EVERY_DAY = 0b1111111

_BUILDING = Lock()  # exchange_calendars and its holiday rules keep caches of their own
_EPOCH = date(1970, 1, 1)
_YEAR = 366


def check_calendar(code: str) -> None:
    """Refuse a code that exchange_calendars does not know."""
    import exchange_calendars

    codes = exchange_calendars.get_calendar_names()
    if code not in codes:
        # Codes that differ by a letter are other countries', so only the case is corrected.
        raise VolmillError(
            f'calendar = "{code}" is not among the codes of exchange_calendars.'
            f"{suggestion(code.strip(), codes, cutoff=1)} It knows many exchanges by their "
            "ISO 10383 code, but not all. If yours is missing, leave calendar out."
        )


def knows_holidays(code: str, day: date) -> bool:
    """Whether the calendar reaches that day. Beyond it, the symbol's own week is used."""
    first, stop, _ = _decade(code, day.year // 10 * 10)
    return bool(first <= np.datetime64(day) < stop)


def missed_sessions(
    last_days: Days, tonight: date, week_masks: Ints, calendars: Sequence[str | None]
) -> Ints:
    """The sessions after each last day, up to and including tonight."""
    today = (tonight - _EPOCH).days
    missed = np.zeros(len(last_days), np.int64)
    for which, sessions in _schedules(last_days, today, week_masks, calendars):
        after = (last_days[which] + 1).astype("datetime64[D]")
        missed[which] = np.busday_count(after, np.datetime64(today + 1, "D"), busdaycal=sessions)
    return np.maximum(missed, 0)


def next_sessions(days: Days, week_masks: Ints, calendars: Sequence[str | None]) -> Days:
    """The first session after each day."""
    following = np.zeros(len(days), np.int32)
    horizon = int(days.max(initial=0)) + _YEAR
    for which, sessions in _schedules(days, horizon, week_masks, calendars):
        after = (days[which] + 1).astype("datetime64[D]")
        following[which] = np.busday_offset(after, 0, "forward", busdaycal=sessions).view(np.int64)
    return following


def are_holidays(days: Days, calendars: Sequence[str | None]) -> Flags:
    """Whether each day's exchange, if it has one, was closed."""
    closed = np.zeros(len(days), np.bool_)
    masks = np.full(len(days), EVERY_DAY)
    for which, sessions in _schedules(days, int(days.max(initial=0)), masks, calendars):
        closed[which] = ~np.is_busday(days[which].astype("datetime64[D]"), busdaycal=sessions)
    return closed


def _schedules(
    days: Days, last: int, week_masks: Ints, calendars: Sequence[str | None]
) -> Iterator[tuple[Ints, np.busdaycalendar]]:
    """Each group of positions that shares a week and an exchange, with its sessions."""
    codes = np.array([code or "" for code in calendars], dtype=str)
    for code in np.unique(codes):
        for mask in np.unique(week_masks[codes == code]):
            which = np.flatnonzero((codes == code) & (week_masks == mask))
            span = np.arange(days[which].min(), last + 1).astype("datetime64[D]")
            week = [bool((mask or WEEKDAYS) >> weekday & 1) for weekday in range(7)]
            is_open = np.is_busday(span, week)
            if not (code and len(span)):
                yield which, np.busdaycalendar(week)
                continue
            decades = span[[0, -1]].astype("datetime64[Y]").astype(int) // 10
            for decade in range(decades[0], decades[1] + 1):
                first, stop, sessions = _decade(str(code), 1970 + 10 * decade)
                covered = (span >= first) & (span < stop)
                is_open[covered] = np.isin(span[covered], sessions)
            yield which, np.busdaycalendar([True] * 7, span[~is_open])


@cache
def _decade(code: str, year: int) -> tuple[np.datetime64, np.datetime64, np.ndarray]:
    """The part of a decade whose holidays the calendar records, and the sessions in it."""
    from exchange_calendars import get_calendar

    # pandas' timestamps end in 1677 and 2262.
    first = np.datetime64(f"{max(year, 1700)}-01-01")
    last = np.datetime64(f"{min(year + 9, 2199):04}-12-31")
    with _BUILDING:
        check_calendar(code)
        try:
            exchange = get_calendar(code, str(first), str(last))
        except ValueError:  # outside its bounds, which only a built calendar tells
            exchange = get_calendar(code)
            first = max(first, np.datetime64(exchange.bound_min() or str(first), "D"))
            last = min(last, np.datetime64(exchange.bound_max() or str(last), "D"))
            if first >= last:
                return first, first, np.array([], "datetime64[D]")
            exchange = get_calendar(code, str(first), str(last))
    sessions = exchange.sessions.to_numpy().astype("datetime64[D]")
    return first, last + np.timedelta64(1, "D"), sessions
