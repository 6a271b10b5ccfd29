"""The backfill flow."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from prefect import flow

from flows.job import Job
from flows.parameters import Folder, Paths, check_range, chosen_models, listed
from flows.running import recorded, take_in_prices
from flows.steps import run_steps
from schemas.backfill import BackfillRequest
from schemas.decisions import Amendments
from schemas.errors import VolmillError
from schemas.run import Run
from schemas.settings.model import Model
from schemas.settings.project import Project
from tasks.artifact import leave_summary
from tasks.plan import plan_range
from volatility.batches.planning import Batch
from warehouse.writer import Warehouse

BATCHES_PER_WORKER = 8  # in a piece: the most that a kill loses, or a nightly run waits for


@flow(name="backfill", persist_result=False)
def backfill(
    start: date,
    end: date,
    symbols: str = "",
    models: str = "",
    recompute: bool = False,
    published: bool = False,
    paths: Paths = (),
    folder: Folder = ".",
) -> None:
    """Refit at every date in a range, from only what was known on that date.

    Args:
        start: The first date to fit.
        end: The last date to fit; it is included.
        symbols: Symbols, one a line or separated by commas. Leave empty for all.
        models: Model names from volmill.toml, separated by commas. Leave empty for all.
        recompute: Also redo the dates that are published and up to date.
        published: Only restate the dates that have forecasts, and add none.
        paths: Price files or folders to read instead of the configured sources.
        folder: The project's folder.
    """
    with recorded(folder, "backfill") as (project, run):
        run.start_date, run.as_of = start, end
        check_range(start, end)
        chosen = chosen_models(project, models)  # refuses an unknown one before anything is stored
        job = _Backfill(
            recompute=recompute,
            batches_per_worker=BATCHES_PER_WORKER,
            request=BackfillRequest(start, end, listed(symbols), chosen, recompute, published),
            model_names=models,
            paths=paths,
        )
        run_steps(project, run, job)


@dataclass(kw_only=True)
class _Backfill(Job):
    restates = False

    request: BackfillRequest
    model_names: str
    paths: Paths

    def ingest(
        self, project: Project, warehouse: Warehouse, amendments: Amendments
    ) -> Sequence[VolmillError]:
        return take_in_prices(project, warehouse, amendments, self.paths, project.today()).errors

    def models(self, project: Project) -> Sequence[Model]:
        return chosen_models(project, self.model_names)

    def plan(self, warehouse: Warehouse, models: Sequence[Model]) -> list[Batch]:
        asked = self.request
        return plan_range(warehouse, models, asked.symbols, asked.start, asked.end, asked.published)

    def summarise(self, project: Project, run: Run) -> None:
        leave_summary(project, run, self.request)
