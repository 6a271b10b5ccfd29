"""Cron lines, as Prefect's scheduler reads them."""

from datetime import UTC, datetime

from prefect.server.schemas.schedules import CronSchedule
from prefect.utilities.asyncutils import run_coro_as_sync


def ever_fires(cron: str, zone: str) -> bool:
    """Whether the line is valid, and names a time that comes."""
    if len(cron.split()) != 5:  # Prefect would read a sixth field as seconds
        return False
    try:
        schedule = CronSchedule(cron=cron, timezone=zone)
        return bool(run_coro_as_sync(schedule.get_dates(n=1, start=datetime.now(UTC))))
    except ValueError:
        return False
