"""The nightly flow."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from prefect import flow, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import FlowRun, State
from prefect.context import FlowRunContext
from prefect.runtime import flow_run

from flows.job import Job
from flows.outcome import conclude_crashed
from flows.parameters import Folder, Paths, check_not_future
from flows.running import recorded, take_in_prices
from flows.steps import run_steps
from schemas.decisions import Amendments
from schemas.errors import VolmillError
from schemas.settings.model import Model
from schemas.settings.project import Project
from schemas.settings.top_level import Settings
from tasks.failures import combined, errors_of
from tasks.plan import newest_price_date, plan_night
from tasks.publish import check_feed
from volatility.batches.planning import Batch
from warehouse.writer import Warehouse


def _report_crash(flow: object, flow_run: FlowRun, state: State[Any]) -> None:
    """Prefect's runner calls this when a run's process has died, as for want of memory."""
    if flow_run.deployment_id:
        conclude_crashed(
            Path(), str(flow_run.id), state.message, logging.getLogger(__name__).warning
        )


@flow(name="nightly", persist_result=False, on_crashed=[_report_crash])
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
    with recorded(folder, "nightly") as (project, run):
        due = as_of or _scheduled_date(project)
        check_not_future(project, due)
        run.as_of = due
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
        settings, problems = project.settings, []
        if self.due or not self.paths:  # a few files, given by hand, are not the whole feed
            due = self.due or newest_price_date(warehouse)
            problems += errors_of(
                check_feed, project, warehouse, amendments, due, self.still_trading
            )
        if settings.notify or settings.heartbeat:
            problems += errors_of(check_addresses, settings)
        return problems


@task(cache_policy=NO_CACHE)
def check_addresses(settings: Settings) -> None:
    """Every night, or a wrong address would show only when a message is needed."""
    from flows.notify import unusable_addresses  # Apprise is slow to import

    if errors := list(unusable_addresses(settings)):
        raise combined(errors)


def _scheduled_date(project: Project) -> date | None:
    """A deployment's run belongs to the day that it was meant for, however late it starts."""
    context = FlowRunContext.get()  # prefect.runtime would ask the server for the deployment
    if not (context and context.flow_run and context.flow_run.deployment_id):
        return None
    zone = ZoneInfo(project.settings.timezone)
    scheduled: date = flow_run.scheduled_start_time.astimezone(zone).date()
    return min(scheduled, project.today())  # the UI can start a scheduled run early
