"""The backfill flow."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from prefect import flow

from flows.parameters import Folder, Paths, check_range, chosen_models, listed
from flows.running import recorded, take_in_prices
from flows.steps import Job, run_steps
from schemas.errors import VolmillError
from schemas.settings.project import Project
from tasks.plan import plan_range
from volatility.batches.planning import Batch
from warehouse.writer import Warehouse

BATCHES_PER_WORKER = 3  # in a piece: the most that a kill loses, or a nightly run waits for


@flow(name="backfill", persist_result=False)
def backfill(
    start: date,
    end: date,
    symbols: str = "",
    models: str = "",
    recompute: bool = False,
    paths: Paths = (),
    folder: Folder = ".",
) -> None:
    """Refit at every date in a range, from only what was known on that date.

    Args:
        start: The first date to fit.
        end: The last date to fit; it is included.
        symbols: Symbols separated by commas, such as AAPL, MSFT. Leave empty for all.
        models: Model names from volmill.toml, separated by commas. Leave empty for all.
        recompute: Also redo the dates that are published and up to date.
        paths: Price files or folders to read instead of the configured sources.
        folder: The project's folder.
    """
    project = Project.load(folder)
    with recorded(project, "backfill") as run:
        run.start_date, run.as_of = start, end
        check_range(start, end)
        job = _Backfill(run, recompute, BATCHES_PER_WORKER, start, end, symbols, models, paths)
        chosen_models(project, models)
        run_steps(project, job)


@dataclass
class _Backfill(Job):
    start: date = date.min
    end: date = date.max
    symbols: str = ""
    models: str = ""
    paths: Paths = ()

    def change_inputs(self, project: Project, warehouse: Warehouse) -> Sequence[VolmillError]:
        return take_in_prices(project, warehouse, self.run, self.paths, project.today())

    def plan(self, project: Project, warehouse: Warehouse) -> list[Batch]:
        models = chosen_models(project, self.models)
        return plan_range(warehouse, models, listed(self.symbols), self.start, self.end)
