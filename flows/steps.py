"""The one sequence of steps that every flow runs."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from flows.batches import Fitter, Progress
from flows.runners import start_workers
from flows.running import combined
from schemas.errors import VolmillError
from schemas.run import Run
from schemas.settings.project import Project
from tasks.artifact import leave_summary
from tasks.plan import note_changes, read_context
from tasks.progress import say, say_waiting
from tasks.publish import publish
from volatility.batches.planning import Batch
from warehouse.writer import Warehouse, open_warehouse


@dataclass
class Job:
    """What sets one flow apart from the others."""

    run: Run
    recompute: bool = False
    # Commit, and let other runs in, after this many batches for each worker. 0: commit once.
    batches_per_worker: int = 0

    def change_inputs(self, project: Project, warehouse: Warehouse) -> Sequence[VolmillError]:
        """Change what the results are made from, and return what could not be."""
        return []

    def plan(self, project: Project, warehouse: Warehouse) -> list[Batch]:
        """The dates to compute."""
        return []

    def check(self, project: Project, warehouse: Warehouse) -> Sequence[VolmillError]:
        """What fails the run although its results are published."""
        return []


def run_steps(project: Project, job: Job) -> None:
    """Ingest, find what is out of date, plan, fit, backtest and publish."""
    run, fitter, published = job.run, None, False
    batches: list[Batch] = []
    with ExitStack() as cleanup:
        while run.status == "partial":
            with open_warehouse(project.data_path, say_waiting) as warehouse:
                project = Project.load(project.folder)  # it may have changed during the wait
                context = read_context(project)
                if fitter is None:
                    problems = [*job.change_inputs(project, warehouse)]
                note_changes(project, warehouse, context, run)
                if fitter is None and (batches := job.plan(project, warehouse)):
                    workers = cleanup.enter_context(start_workers(project.settings))
                    fitter = Fitter(run, workers, Progress(batches), job.recompute, problems)
                if fitter:
                    size = job.batches_per_worker * workers.count or len(batches)
                    fitter.fit(warehouse, context, batches[:size])
                    batches = [] if workers.are_lost() else batches[size:]
                if not batches:
                    problems += job.check(project, warehouse)
                    run.end(problem := combined(problems) if problems else None)
                    warehouse.draft.changed |= published  # the run's row must be completed
                published |= publish(project, warehouse, run)
    if not published:
        say("Nothing new: the results are published and up to date.")
    leave_summary(project, run)
    if problem:
        raise problem
