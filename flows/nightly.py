"""The nightly flow."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from zoneinfo import ZoneInfo

from prefect import flow
from prefect.runtime import deployment, flow_run

from flows.parameters import Folder, Paths, check_not_future
from flows.running import recorded, take_in_prices
from flows.steps import Job, run_steps
from schemas.errors import RunFailedError, VolmillError
from schemas.settings.project import Project
from tasks.plan import newest_price_date, plan_night
from tasks.publish import check_feed
from volatility.batches.planning import Batch
from warehouse.writer import Warehouse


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
        run_steps(project, _Night(run, due=due, paths=paths))


@dataclass
class _Night(Job):
    due: date | None = None
    paths: Paths = ()

    def change_inputs(self, project: Project, warehouse: Warehouse) -> Sequence[VolmillError]:
        return take_in_prices(project, warehouse, self.run, self.paths, self.due or project.today())

    def plan(self, project: Project, warehouse: Warehouse) -> list[Batch]:
        newest = newest_price_date(warehouse)
        self.run.as_of = self.due or newest
        return plan_night(project, warehouse, self.run.as_of)

    def check(self, project: Project, warehouse: Warehouse) -> Sequence[VolmillError]:
        tonight, manifest = self.due or newest_price_date(warehouse), warehouse.draft.manifest
        # A few files, given by hand, are not the whole feed.
        problems = check_feed(project, warehouse, tonight) if self.due or not self.paths else []
        manifest.tonight = max(tonight, manifest.tonight or tonight)
        return [RunFailedError(problem) for problem in problems]


def _scheduled_date(project: Project) -> date | None:
    """A deployment's run belongs to the day that it was meant for, however late it starts."""
    if deployment.id is None:
        return None
    zone = ZoneInfo(project.settings.timezone)
    scheduled: date = flow_run.scheduled_start_time.astimezone(zone).date()
    return min(scheduled, project.today())  # the UI can start a scheduled run early
