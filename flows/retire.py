"""The flow that withdraws a model's results."""

from collections.abc import Sequence
from dataclasses import dataclass

from prefect import flow

from flows.running import recorded
from flows.steps import Job, run_steps
from schemas.errors import VolmillError
from schemas.settings.project import Project
from tasks.publish import retire_model
from warehouse.writer import Warehouse


@flow(name="retire", persist_result=False)
def retire(model: str, folder: str = ".") -> None:
    """Move a model's forecasts to superseded_forecasts, and remove its other rows.

    Args:
        model: The model's name.
        folder: The project's folder.
    """
    project = Project.load(folder)
    with recorded(project, "retire") as run:
        run_steps(project, _Retirement(run, model=model))


@dataclass
class _Retirement(Job):
    model: str = ""

    def change_inputs(self, project: Project, warehouse: Warehouse) -> Sequence[VolmillError]:
        retire_model(warehouse, self.model, self.run)
        return []
