"""volmill status."""

from argparse import Namespace
from datetime import date
from zoneinfo import ZoneInfo

import polars as pl

from reports.text.attention import concerns, lateness
from reports.text.status import format_status
from schemas.health import Concern, Health
from schemas.settings.project import Project
from warehouse.queries.health import read_health
from warehouse.queries.results import Results


def main(_: Namespace, project: Project) -> int:
    """Print the project's state; the exit status is 1 if something needs attention."""
    with Results.open(project.data_path, private=True) as results:
        health = read_health(results, project.data_path)
        found = all_concerns(project, results, health)
    print(format_status(health, found, ZoneInfo(project.settings.timezone)))
    return 1 if found else 0


def all_concerns(project: Project, results: Results, health: Health) -> list[Concern]:
    """The snapshot's own concerns, after its age by the clock: a dead schedule leaves no trace."""
    if health.as_of is None:
        return concerns(health)
    # The forecast's target date knows the exchange's holidays; later days are counted as weekdays.
    target: date = results.query("SELECT max(target_date) FROM latest").item()
    behind = pl.select(pl.business_day_count(target, project.today())).item()
    return lateness(health.as_of, behind, project.settings.max_sessions_behind) + concerns(health)
