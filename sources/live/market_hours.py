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
    from exchange_calendars import get_calendar

    check_calendar(calendar)
    moment, month = now() - SETTLING, timedelta(days=31)
    try:
        closes = get_calendar(calendar, moment.date() - month, moment.date() + month).closes
        pending: date = closes[closes > moment].index[0].date()
    except ValueError:  # its holidays are not recorded this far, but its hours still hold
        exchange = get_calendar(calendar)
        local, (_, close) = moment.astimezone(exchange.tz), exchange.close_times[-1]
        pending = local.date() + timedelta(days=local.time() >= close)
    return pending - timedelta(days=1)
