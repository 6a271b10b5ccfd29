"""The flow behind `check --repair`."""

from dataclasses import dataclass, field

from prefect import flow

from flows.job import Job
from flows.running import recorded
from flows.steps import run_steps
from reports.text.runs import describe_repair
from schemas.settings.project import Project
from warehouse.damage import Faults
from warehouse.layout import DAMAGED
from warehouse.writer import Warehouse


@flow(name="repair", persist_result=False)
def repair(folder: str = ".") -> str:
    """Set damaged files aside, and make again what they held."""
    job = _Repair()
    with recorded(folder, "repair") as (project, run):
        run_steps(project, run, job)
    return describe_repair(job.faults, project.data_path / DAMAGED)


@dataclass(kw_only=True)
class _Repair(Job):
    restates, repairs, undoable = False, True, False

    faults: Faults = field(default_factory=dict)

    def prepare(self, project: Project, warehouse: Warehouse) -> None:
        self.faults = warehouse.repaired
