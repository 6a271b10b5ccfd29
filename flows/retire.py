"""The flow that withdraws a model's results."""

from dataclasses import dataclass

from prefect import flow

from flows.job import Job
from flows.running import recorded
from flows.steps import run_steps
from reports.text.formatting import counted
from schemas.settings.project import Project
from warehouse.snapshots.definitions import retire_model
from warehouse.writer import Warehouse


@flow(name="retire", persist_result=False)
def retire(model: str, folder: str = ".") -> str:
    """Move a model's forecasts and fits to the superseded tables."""
    with recorded(folder, "retire") as (project, run):
        run_steps(project, run, _Retirement(model=model))
    return (
        f"Moved {counted(run.n_superseded, 'forecast')} to superseded_forecasts, and their fits, "
        "coefficients and diagnostics to the superseded tables of those names."
    )


@dataclass(kw_only=True)
class _Retirement(Job):
    restates = False

    model: str

    def prepare(self, project: Project, warehouse: Warehouse) -> None:
        retire_model(warehouse.update, self.model)
