"""The summary that a run leaves in Prefect's UI."""

from dataclasses import replace

from prefect import task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE

from reports.artifact import format_backfill, format_portfolios, format_results, format_run
from reports.text.backfills import describe_skips
from reports.universe import with_source_names
from schemas.backfill import BackfillRequest
from schemas.run import Run
from schemas.settings.project import Project
from tasks.progress import say
from warehouse.layout import current_snapshot
from warehouse.queries.backfills import read_backfill
from warehouse.queries.portfolios import read_latest_portfolios
from warehouse.queries.report import read_universe
from warehouse.queries.results import Results
from warehouse.queries.status import read_status


@task(cache_policy=NO_CACHE)
def leave_summary(project: Project, run: Run, backfill: BackfillRequest | None = None) -> None:
    """Attach the run's counts and timings to it, with the state of the results if there are any."""
    text = "No results are published yet."
    if current_snapshot(project.data_path):
        with Results.open(project.data_path, private=True) as results:
            state = read_status(results, project.data_path)
            # This run may not be on record yet; it settles what the last of its kind left open.
            others = [other for other in state.runs if other.run_id != run.run_id]
            state = replace(state, runs=[run, *others])
            if backfill:
                outcome = read_backfill(results, backfill, run.run_id)
                text = format_backfill(state, outcome)
                for line in describe_skips(outcome):
                    say(line)
            else:
                universe = read_universe(results, project.settings.models)
                text = format_results(state, with_source_names(universe, project))
            text = format_portfolios(read_latest_portfolios(results)) + text
    create_markdown_artifact(f"{format_run(run)}\n\n{text}", key=f"{run.flow}-summary")
