"""The one sequence of steps that every flow runs."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from prefect import task
from prefect.cache_policies import NO_CACHE

from flows.batches import Fitter, Progress
from flows.exports import Exporter
from flows.job import Job
from flows.runners import start_workers
from schemas.decisions import Amendments
from schemas.errors import VolmillError
from schemas.run import Run
from schemas.settings.project import Project
from sources.side_files.decisions import read_amendments
from tasks.backtests import score_forecasts
from tasks.failures import combined, errors_of
from tasks.invalidate import find_outdated, read_context
from tasks.portfolios import update_portfolios
from tasks.progress import say, say_compiling, say_waiting
from tasks.publish import derive_tables, publish
from volatility.batches.planning import Batch
from volatility.compile_events import on_first_compile
from volatility.screening import Context
from warehouse.snapshots.definitions import define_models
from warehouse.writer import Warehouse, open_warehouse


def run_steps(project: Project, run: Run, job: Job) -> None:
    """Ingest, find what is out of date, plan, fit, backtest, publish and export."""
    exporter = Exporter()
    with ExitStack() as cleanup, on_first_compile(say_compiling):
        steps = _Steps(run, job, cleanup)
        while run.status == "partial":
            exporter.export_if_due(project)
            with open_warehouse(project.data_path, run, say_waiting, job.repairs) as warehouse:
                project = Project.load(project.folder)  # it may have changed during the wait
                steps.run_piece(project, warehouse)
    if not steps.published:
        say("Nothing new: the results are published and up to date.")
    if failed_exports := exporter.export(project):
        steps.problems += failed_exports
        run.end(combined(steps.problems))
    job.summarise(project, run)
    if steps.problems:
        raise combined(steps.problems)


@dataclass
class _Steps:
    """What a run carries from one hold of the warehouse to the next."""

    run: Run
    job: Job
    cleanup: ExitStack
    batches: list[Batch] = field(default_factory=list)
    problems: list[VolmillError] = field(default_factory=list)
    fitter: Fitter | None = None
    published: bool = False

    def run_piece(self, project: Project, warehouse: Warehouse) -> None:
        """Everything up to one commit. Only the first piece ingests and plans."""
        job, first = self.job, self.fitter is None
        if first:
            job.prepare(project, warehouse)
        amendments, context = read_side_files(project)
        if first:
            self.problems += job.ingest(project, warehouse, amendments)
        refused = define_models(warehouse.draft, project.settings.models)
        context = find_outdated(warehouse, context, amendments, job.restates)
        if first:
            self._plan(project, warehouse, refused)
        left = self.run.batches_left
        try:
            if fitter := self.fitter:
                size = job.batches_per_worker * fitter.workers.count or len(self.batches)
                fitter.fit(warehouse, context, self.batches[:size])
                self.batches = [] if fitter.workers.are_lost() else self.batches[size:]
            self._publish(project, warehouse, context, amendments)
        except BaseException:
            self.run.batches_left = left  # what was not committed is not done
            raise

    def _plan(
        self, project: Project, warehouse: Warehouse, refused: Mapping[str, VolmillError]
    ) -> None:
        asked = self.job.models(project)
        if refusals := [refused[model.name] for model in asked if model.name in refused]:
            self.problems += errors_of(refuse_models, refusals)
        self.batches = self.job.plan(warehouse, [m for m in asked if m.name not in refused])
        if self.batches:
            workers = self.cleanup.enter_context(start_workers(project.settings))
            progress = Progress(self.batches)
            self.fitter = Fitter(self.run, workers, progress, self.job.recompute, self.problems)
        self.run.batches_left = len(self.batches)

    def _publish(
        self, project: Project, warehouse: Warehouse, context: Context, amendments: Amendments
    ) -> None:
        run, job, last = self.run, self.job, not self.batches
        if last:
            self.problems += job.check(project, warehouse, amendments)
        with run.timing("publish"):
            score_forecasts(warehouse, warehouse.update)
            derive_tables(project, warehouse, amendments)
            if last:  # pieces are cut by symbol, so only now is each date's book whole
                self.problems += errors_of(
                    update_portfolios, project, warehouse, context, amendments
                )
        if last:
            run.end(combined(self.problems) if self.problems else None)
        # After earlier pieces, the run's own row must be completed.
        if warehouse.draft.changed or (self.published and last):
            if job.undoable:
                warehouse.allow_undo(run, job.decision)
            publish(project, warehouse)
            self.published = True


@task(cache_policy=NO_CACHE)
def read_side_files(project: Project) -> tuple[Amendments, Context]:
    """The user's decisions and corporate actions."""
    amendments = read_amendments(project.decisions_path)
    return amendments, read_context(project, amendments)


@task(cache_policy=NO_CACHE)
def refuse_models(refusals: Sequence[VolmillError]) -> None:
    """Show in the UI that some models will not be run."""
    raise combined(refusals)
