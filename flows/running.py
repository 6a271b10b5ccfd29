"""What every flow does first and last: account for itself, and take in prices."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from importlib.metadata import version

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.runtime import flow_run

from flows.outcome import concluded
from reports.text.formatting import counted
from schemas.decisions import Amendments
from schemas.delivery import IngestResult
from schemas.run import Run
from schemas.settings.project import Project
from tasks.failures import PartialFailureError, combined, result_of
from tasks.ingest import ingest
from tasks.progress import say, warn
from warehouse.layout import check_format
from warehouse.writer import Warehouse

_VERSIONED = ("volmill", "prefect", "duckdb", "polars", "pandera", "numba", "arch")


@contextmanager
def recorded(folder: str, flow: str) -> Iterator[tuple[Project, Run]]:
    """The project, and a run whose outcome is on record even if it publishes nothing."""
    run = Run(
        # A retry keeps Prefect's id, and must not take the failed attempt's place in `runs`.
        run_id=f"{flow_run.id}-{flow_run.run_count}" if flow_run.run_count > 1 else flow_run.id,
        flow=flow,
        versions=json.dumps({name: version(name) for name in _VERSIONED}),
    )
    with concluded(folder, run, warn, say):
        project = Project.load(folder)
        run.settings = project.settings.model_dump_json()
        check_format(project.data_path)
        yield project, run


@task(name="ingest", cache_policy=NO_CACHE)
def _ingest(read: Callable[[], IngestResult]) -> IngestResult:
    if (taken := read()).errors:
        raise PartialFailureError(str(combined(taken.errors)), taken)
    return taken


def take_in_prices(
    project: Project,
    warehouse: Warehouse,
    amendments: Amendments,
    paths: Sequence[str],
    as_of: date,
    reread: bool = False,
) -> IngestResult:
    """Store what the sources have, and say what came of it."""
    run, store = warehouse.update.run, warehouse.store
    absolute = [str(project.folder / path) for path in paths]
    with run.timing("ingest"):
        given = project, store, absolute, as_of, run.run_id, say, amendments, reread
        taken = result_of(lambda: _ingest(lambda: ingest.fn(*given)))
    if taken.errors and store.symbols().is_empty():
        raise combined(taken.errors)
    run.files_read, run.rows_rejected = taken.files_read, taken.rows_rejected
    run.prices_added, run.prices_revised = taken.prices_added, taken.prices_revised
    if taken.prices_added or taken.prices_revised or taken.rows_rejected:
        say(
            f"Stored {counted(taken.prices_added, 'new price')}; "
            f"{taken.prices_revised:,} corrected, {taken.rows_rejected:,} rejected."
        )
    if taken.symbols_rebased:
        say(f"Re-based the stored history of {counted(taken.symbols_rebased, 'symbol')}.")
    if taken.files_unchanged:
        say(f"Passed over {counted(taken.files_unchanged, 'unchanged file')}.")
    return taken
