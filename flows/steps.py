"""The one sequence of steps that every flow runs."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import ClassVar

from flows.batches import Fitter, Progress
from flows.runners import start_workers
from flows.running import combined
from schemas.decisions import Amendments, Decision
from schemas.errors import VolmillError
from schemas.run import Run
from schemas.settings.model import Model
from schemas.settings.project import Project
from sources.side_files.decisions import read_amendments
from tasks.artifact import leave_summary
from tasks.backtests import score_forecasts
from tasks.invalidate import find_outdated, read_context
from tasks.plan import plan_due
from tasks.progress import say, say_waiting
from tasks.publish import derive_tables, publish
from volatility.batches.planning import Batch
from warehouse.snapshots.definitions import define_models
from warehouse.writer import Warehouse, open_warehouse


@dataclass(kw_only=True)
class Job:
    """What sets one flow apart from the others. By default it restates what it finds outdated."""

    restates: ClassVar[bool] = True
    repairs: ClassVar[bool] = False
    undoable: ClassVar[bool] = True

    recompute: bool = False
    # Commit, and let other runs in, after this many batches for each worker. 0: commit once.
    batches_per_worker: int = 0
    decision: Decision | None = None  # the one that it records

    def prepare(self, project: Project, warehouse: Warehouse) -> None:
        """Make the change that the command is for."""

    def ingest(
        self, project: Project, warehouse: Warehouse, amendments: Amendments
    ) -> Sequence[VolmillError]:
        """Store new prices, and return the errors of the sources that failed."""
        return []

    def models(self, project: Project) -> Sequence[Model]:
        """The configured models that it is asked to run."""
        return []

    def plan(self, warehouse: Warehouse, models: Sequence[Model]) -> list[Batch]:
        """The dates to compute."""
        return plan_due(warehouse)

    def check(
        self, project: Project, warehouse: Warehouse, amendments: Amendments
    ) -> Sequence[VolmillError]:
        """What fails the run although its results are published."""
        return []


def run_steps(project: Project, run: Run, job: Job) -> None:
    """Ingest, find what is out of date, plan, fit, backtest and publish."""
    batches: list[Batch] = []
    problems: list[VolmillError] = []
    fitter, published = None, False
    with ExitStack() as cleanup:
        while run.status == "partial":
            with open_warehouse(project.data_path, run, say_waiting, job.repairs) as warehouse:
                project, first = Project.load(project.folder), fitter is None  # as after the wait
                if first:
                    job.prepare(project, warehouse)
                amendments = read_amendments(project.decisions_path)
                context = read_context(project, amendments)
                if first:
                    problems += job.ingest(project, warehouse, amendments)
                refused = define_models(warehouse.draft, project.settings.models)
                context = find_outdated(warehouse, context, amendments, job.restates)
                if first:
                    asked = job.models(project)
                    problems += [refused[model.name] for model in asked if model.name in refused]
                    batches = job.plan(warehouse, [m for m in asked if m.name not in refused])
                if first and batches:
                    workers = cleanup.enter_context(start_workers(project.settings))
                    fitter = Fitter(run, workers, Progress(batches), job.recompute, problems)
                if fitter:
                    size = job.batches_per_worker * fitter.workers.count or len(batches)
                    fitter.fit(warehouse, context, batches[:size])
                    batches = [] if fitter.workers.are_lost() else batches[size:]
                if not batches:
                    problems += job.check(project, warehouse, amendments)
                with run.timing("publish"):
                    score_forecasts(warehouse, warehouse.update)
                    derive_tables(project, warehouse, amendments)
                if not batches:
                    run.end(combined(problems) if problems else None)
                # After earlier pieces, the run's own row must be completed.
                if warehouse.draft.changed or (published and not batches):
                    if job.undoable:
                        warehouse.allow_undo(run, job.decision)
                    publish(project, warehouse)
                    published = True
    if not published:
        say("Nothing new: the results are published and up to date.")
    leave_summary(project, run)
    if problems:
        raise combined(problems)
