"""Telling a day's close from the price of a session that is still open."""

from datetime import UTC, date, datetime, timedelta

from volatility.sessions import check_calendar

# Free quotes lag by a quarter of an hour, and the closing auction takes a little longer.
SETTLING = timedelta(minutes=20)


def now() -> datetime:
    """The present moment."""
    return datetime.now(UTC)


def last_closed_day(calendar: str) -> date:
    """The day before the exchange's first session whose close is not yet known."""
    import exchange_calendars

    check_calendar(calendar)
    moment, month = now(), timedelta(days=31)
    try:
        closes = exchange_calendars.get_calendar(
            calendar, start=moment.date() - month, end=moment.date() + month
        ).closes
    except ValueError:  # the calendar's holidays are not recorded this far
        return date.max
    pending: date = closes[closes > moment - SETTLING].index[0].date()
    return pending - timedelta(days=1)
