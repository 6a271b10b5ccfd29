"""The flow that takes a run back."""

from dataclasses import dataclass

from prefect import flow

from flows.job import Job
from flows.running import recorded
from flows.steps import run_steps
from reports.text.runs import describe_undo
from schemas.run import Run
from schemas.settings.project import Project
from schemas.tables.runs import Runs
from sources.side_files.decisions import forget_decision
from warehouse.undo import last_step, undo_step
from warehouse.writer import Warehouse


@flow(name="undo", persist_result=False)
def undo(folder: str = ".") -> str:
    """Take back the newest run that changed anything."""
    job = _Undo()
    with recorded(folder, "undo") as (project, run):
        run_steps(project, run, job)
    return job.description


@dataclass(kw_only=True)
class _Undo(Job):
    undoable = False

    description: str = ""

    def prepare(self, project: Project, warehouse: Warehouse) -> None:
        step = last_step(warehouse.draft, warehouse.store)
        counts = warehouse.store.undo(step.before.store_run)
        if step.decision:
            forget_decision(project.decisions_path, step.decision)
        undo_step(warehouse.draft, step)
        rows = warehouse.draft.read(Runs).filter(run_id=step.run_id).to_dicts()
        undone = Run(**rows[0]) if rows else None
        self.description = describe_undo(undone, counts.removed, counts.restored, project)
