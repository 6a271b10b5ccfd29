"""The nightly flow."""

from datetime import date
from zoneinfo import ZoneInfo

from prefect import flow
from prefect.runtime import deployment, flow_run

from flows.batches import Fitter, Progress
from flows.parameters import Folder, Paths, check_not_future
from flows.runners import start_workers
from flows.running import conclude, recorded, take_in_prices
from schemas.errors import RunFailedError
from schemas.settings.project import Project
from tasks.artifact import leave_summary
from tasks.plan import newest_price_date, note_changes, plan_night, read_context
from tasks.progress import say, say_waiting
from tasks.publish import check_feed, publish
from warehouse.writer import open_warehouse


@flow(name="nightly", persist_result=False)
def nightly(as_of: date | None = None, paths: Paths = (), folder: Folder = ".") -> None:
    """Take in new prices, fit every session that was missed, and publish.

    Args:
        as_of: Use no later price. By default, the day for which the run was scheduled.
        paths: Price files or folders to read instead of the configured sources.
        folder: The project's folder.
    """
    project = Project.load(folder)
    with recorded(project, "nightly") as run:
        due = as_of or _scheduled_date(project)
        check_not_future(project, due)
        context = read_context(project)
        with open_warehouse(project.data_path, say_waiting) as warehouse:
            problems = take_in_prices(project, warehouse, run, paths, due or project.today())
            newest = newest_price_date(warehouse)
            run.as_of = due or newest
            note_changes(project, warehouse, context, run)
            if batches := plan_night(project, warehouse, run.as_of):
                with start_workers(project.settings) as workers:
                    fitter = Fitter(run, context, workers, Progress(batches))
                    fitter.fit(warehouse, batches)
                problems += fitter.problems
            if due or not paths:  # a few files, given by hand, are not the whole feed
                problems += map(RunFailedError, check_feed(project, warehouse, run.as_of))
            problem = conclude(run, problems)
            if not publish(project, warehouse, run, run.as_of):
                say("Nothing new: the published results stand.")
        leave_summary(project, run)
        if problem:
            raise problem


def _scheduled_date(project: Project) -> date | None:
    """A deployment's run belongs to the day that it was meant for, however late it starts."""
    if deployment.id is None:
        return None
    zone = ZoneInfo(project.settings.timezone)
    scheduled: date = flow_run.scheduled_start_time.astimezone(zone).date()
    return min(scheduled, project.today())  # the UI can start a scheduled run early
