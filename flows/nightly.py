"""The nightly flow."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from zoneinfo import ZoneInfo

from prefect import flow
from prefect.runtime import deployment, flow_run

from flows.parameters import Folder, Paths, check_not_future
from flows.running import recorded, take_in_prices
from flows.steps import Job, run_steps
from schemas.decisions import Amendments
from schemas.errors import RunFailedError, VolmillError
from schemas.settings.model import Model
from schemas.settings.project import Project
from tasks.plan import newest_price_date, plan_night
from tasks.publish import check_feed
from volatility.batches.planning import Batch
from warehouse.writer import Warehouse


@flow(name="nightly", persist_result=False)
def nightly(
    as_of: date | None = None, reread: bool = False, paths: Paths = (), folder: Folder = "."
) -> None:
    """Take in new prices, fit every session that was missed, and publish.

    Args:
        as_of: Use no later price. By default, the day for which the run was scheduled.
        reread: Read every file again, and let in the rows that were undone or held back.
        paths: Price files or folders to read instead of the configured sources.
        folder: The project's folder.
    """
    project = Project.load(folder)
    with recorded(project, "nightly") as run:
        due = as_of or _scheduled_date(project)
        check_not_future(project, due)
        run_steps(project, run, _Night(due=due, paths=paths, reread=reread))


@dataclass(kw_only=True)
class _Night(Job):
    restates = False

    due: date | None
    paths: Paths
    reread: bool
    still_trading: Collection[str] = ()

    def ingest(
        self, project: Project, warehouse: Warehouse, amendments: Amendments
    ) -> Sequence[VolmillError]:
        through = self.due or project.today()
        taken = take_in_prices(project, warehouse, amendments, self.paths, through, self.reread)
        self.still_trading = taken.still_trading
        return taken.errors

    def models(self, project: Project) -> Sequence[Model]:
        return project.settings.models

    def plan(self, warehouse: Warehouse, models: Sequence[Model]) -> list[Batch]:
        newest, manifest = newest_price_date(warehouse), warehouse.draft.manifest
        manifest.due = max(filter(None, (self.due, manifest.due)), default=None)
        warehouse.update.run.as_of = self.due or newest
        return plan_night(warehouse, models, self.due or newest)

    def check(
        self, project: Project, warehouse: Warehouse, amendments: Amendments
    ) -> Sequence[VolmillError]:
        if self.paths and not self.due:  # a few files, given by hand, are not the whole feed
            return []
        due = self.due or newest_price_date(warehouse)
        problems = check_feed(project, warehouse, amendments, due, self.still_trading)
        return list(map(RunFailedError, problems))


def _scheduled_date(project: Project) -> date | None:
    """A deployment's run belongs to the day that it was meant for, however late it starts."""
    if deployment.id is None:
        return None
    zone = ZoneInfo(project.settings.timezone)
    scheduled: date = flow_run.scheduled_start_time.astimezone(zone).date()
    return min(scheduled, project.today())  # the UI can start a scheduled run early
