"""The trading date of a time that is given in UTC, such as an epoch time.

A vendor stamps a day at its local midnight, its open or its close. In UTC that may be the evening
before or the morning after, and summer time moves it by an hour.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import polars as pl

_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)
# No market opens or closes at their midnights, so these need no further proof.
_EUROPEAN_ZONES = ("Europe/London", "Europe/Berlin")
_FIRST_EASTERN_MIDNIGHT = 10  # the hour in UTC; any earlier midnight is a western one
_LAST_GULF_CLOSE = 12  # until this hour, Sunday to Thursday is an ordinary week
_FIRST_PACIFIC_OPEN = 21
_STRAY_SHARE = 0.1
_HOLIDAY_SHARE = 0.5  # vendors fill holidays, which a calendar counts as closed


def local_time(moment: datetime, zone: tzinfo) -> datetime:
    """A time in UTC, on a zone's clock."""
    return moment.replace(tzinfo=UTC).astimezone(zone)


def day_shifts(moments: Iterable[datetime], calendar: str | None) -> dict[int, timedelta]:
    """For each hour in UTC, what to add to a time's date to get its trading date.

    Each hour is judged with its two neighbours, so one column may hold several markets.
    """
    by_hour = defaultdict(list)
    for moment in moments:
        by_hour[moment.hour].append(moment)
    shifts = {}
    for hour, own in by_hour.items():
        near = {step: by_hour.get((hour + step) % 24, []) for step in (-1, 0, 1)}
        # Moved into this hour, so that both sides of midnight count for the same day.
        days = {(moment - step * _HOUR).date() for step in near for moment in near[step]}
        shifts[hour] = _shift(own, [*near[-1], *own, *near[1]], days, calendar)
    return shifts


def _shift(
    own: list[datetime], near: list[datetime], days: set[date], calendar: str | None
) -> timedelta:
    """The shift that the time of day suggests, unless only the other one avoids closed days."""
    first, clocks = own[0], {moment.time() for moment in near}
    if all(clock == time() or clock >= time(23, 59) for clock in clocks):
        return timedelta()  # the start or end of a day in UTC
    zone = _midnight_zone(near, clock_changes=len(clocks) > 1)
    is_western_midnight = 3 <= first.hour < _FIRST_EASTERN_MIDNIGHT and first.minute == 0
    if zone is None and calendar and not is_western_midnight:
        zone = _exchange_zone(calendar)
    likely = local_time(first, zone or UTC).date() - first.date()

    may_be_midnight = first.hour > _LAST_GULF_CLOSE and any(
        moment.minute in (0, 15, 30) and not moment.second for moment in own[:3]
    )
    if likely:
        other = timedelta()
    elif first.hour < _FIRST_EASTERN_MIDNIGHT:
        other = -_DAY
    elif calendar or may_be_midnight or first.hour >= _FIRST_PACIFIC_OPEN:
        other = _DAY
    else:
        return likely
    closed, otherwise = (_closed([d + by for d in days], calendar) for by in (likely, other))
    mended, spoilt = int((closed & ~otherwise).sum()), int((otherwise & ~closed).sum())
    # One closed day may be a special session.
    enough = 1 if may_be_midnight else 2
    allowed = (_HOLIDAY_SHARE if calendar else _STRAY_SHARE) * mended
    return other if mended >= enough and spoilt <= allowed else likely


def _midnight_zone(moments: Collection[datetime], clock_changes: bool) -> tzinfo | None:
    """A zone where all are midnights. A time that never changes is midnight somewhere by chance."""
    zones = _all_zones() if clock_changes else map(ZoneInfo, _EUROPEAN_ZONES)
    fitting = (z for z in zones if all(local_time(m, z).time() == time() for m in moments))
    return next(fitting, None)


@cache
def _all_zones() -> list[ZoneInfo]:
    return [ZoneInfo(name) for name in sorted(available_timezones())]


@cache
def _exchange_zone(calendar: str) -> tzinfo:
    from exchange_calendars import get_calendar

    from volatility.sessions import check_calendar

    check_calendar(calendar)
    return ZoneInfo(str(get_calendar(calendar).tz))


def _closed(days: list[date], calendar: str | None) -> pl.Series:
    dates = pl.Series(days, dtype=pl.Date)
    if calendar is None:
        return ~dates.dt.is_business_day()
    from volatility.sessions import are_holidays  # with numpy, a sixth of `inspect`'s time

    return pl.Series(are_holidays(dates.to_physical().to_numpy(), [calendar] * len(days)))
