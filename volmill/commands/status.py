"""volmill status."""

from argparse import Namespace
from zoneinfo import ZoneInfo

from reports.text.problems import problems_today
from reports.text.status import format_status
from schemas.settings.project import Project
from warehouse.queries.results import Results
from warehouse.queries.status import read_status


def main(_: Namespace, project: Project) -> int:
    """Print the project's state; the exit status is 1 if something needs attention."""
    with Results.open(project.data_path, private=True) as results:
        state = read_status(results, project.data_path)
    problems = problems_today(state, project)
    print(format_status(state, problems, ZoneInfo(project.settings.timezone)))
    return 1 if problems else 0
