"""The flow that withdraws a model's results."""

from prefect import flow

from flows.running import conclude, recorded
from schemas.errors import VolmillError, suggestion
from schemas.settings.project import Project
from tasks.progress import say_waiting
from tasks.publish import publish, withdraw
from warehouse.writer import open_warehouse


@flow(name="retire", persist_result=False)
def retire(model: str, folder: str = ".") -> None:
    """Move a model's forecasts to superseded_forecasts, and remove its other rows.

    Args:
        model: The model's name.
        folder: The project's folder.
    """
    project = Project.load(folder)
    with recorded(project, "retire") as run, open_warehouse(project.data_path, say_waiting) as held:
        known = held.draft.manifest.models
        if model not in known:
            raise VolmillError(f'No model "{model}" has published rows.{suggestion(model, known)}')
        withdraw(held, model, run)
        conclude(run, [])
        publish(project, held, run, None)
