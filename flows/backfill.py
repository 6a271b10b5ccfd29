"""The backfill flow."""

from datetime import date

from prefect import flow

from flows.batches import Fitter, Progress
from flows.parameters import Folder, Paths, check_range, chosen_models, listed
from flows.runners import start_workers
from flows.running import conclude, recorded, take_in_prices
from schemas.settings.project import Project
from tasks.artifact import leave_summary
from tasks.plan import note_changes, plan_range, read_context
from tasks.progress import say, say_waiting
from tasks.publish import publish
from warehouse.writer import open_warehouse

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
        chosen = chosen_models(project, models)
        context = read_context(project)
        with open_warehouse(project.data_path, say_waiting) as warehouse:
            problems = take_in_prices(project, warehouse, run, paths, project.today())
            batches = plan_range(warehouse, chosen, listed(symbols), start, end)

        with start_workers(project.settings) as workers:
            fitter = Fitter(run, context, workers, Progress(batches), recompute, problems)
            size, published, problem = BATCHES_PER_WORKER * workers.count, False, None
            for first in range(0, len(batches), size):
                # The lock is given up after each piece, and anything may change meanwhile.
                with open_warehouse(project.data_path, say_waiting) as warehouse:
                    fitter.context = read_context(project)
                    note_changes(project, warehouse, fitter.context, run)
                    fitter.fit(warehouse, batches[first : first + size])
                    if last := first + size >= len(batches) or workers.are_lost():
                        problem = conclude(run, fitter.problems)
                        warehouse.draft.changed |= published  # the run's row must be completed
                    published |= publish(project, warehouse, run, None)
                if last:
                    break
        if not published and not problem:
            say("Nothing new: this range is published and up to date.")
        leave_summary(project, run)
        if problem:
            raise problem
