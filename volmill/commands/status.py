"""volmill status."""

from argparse import Namespace
from zoneinfo import ZoneInfo

from reports.text.problems import problems_today, run_problems
from reports.text.status import format_runs, format_status
from schemas.settings.project import Project
from schemas.status import Problem
from tasks.decisions import with_decisions
from warehouse import unpublished_runs
from warehouse.layout import current_snapshot
from warehouse.queries.results import Results
from warehouse.queries.status import read_status


def main(_: Namespace, project: Project) -> int:
    """Print the project's state; the exit status is 1 if something needs attention."""
    data, zone = project.data_path, ZoneInfo(project.settings.timezone)
    if not current_snapshot(data) and (runs := [*unpublished_runs.entries(data).values()][::-1]):
        problems = [*run_problems(runs)] or [Problem("No run has published.", ("volmill run",))]
        print(f"There are no results yet.\n\n{format_runs(runs, problems, zone)}")
        return 1
    with Results.open(data, private=True) as results:
        state = with_decisions(read_status(results, data), project)
    problems = problems_today(state, project)
    print(format_status(state, problems, zone))
    return 1 if problems else 0
