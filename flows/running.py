"""What every flow does first and last: account for itself, and take in prices."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from importlib.metadata import version

from prefect.runtime import flow_run

from reports.text.formatting import counted
from schemas.errors import RunFailedError, VolmillError
from schemas.run import Run
from schemas.settings.project import Project
from tasks.ingest import ingest
from tasks.progress import say
from warehouse import unpublished_runs
from warehouse.invalidation import check_definitions
from warehouse.layout import check_format
from warehouse.writer import Warehouse

_VERSIONED = ("volmill", "prefect", "duckdb", "polars", "pandera", "numba", "arch")


@contextmanager
def recorded(project: Project, flow: str) -> Iterator[Run]:
    """A run whose outcome is on record even if it publishes nothing."""
    check_format(project.data_path)
    run = Run(
        run_id=str(flow_run.id),
        flow=flow,
        settings=project.settings.model_dump_json(),
        versions=json.dumps({name: version(name) for name in _VERSIONED}),
    )
    try:
        yield run
    except BaseException as error:
        run.end(error)
        raise
    finally:
        unpublished_runs.record(project.data_path, run)


def take_in_prices(
    project: Project, warehouse: Warehouse, run: Run, paths: Sequence[str], as_of: date
) -> list[VolmillError]:
    """Store what the sources have, and return the errors of those that could not be read."""
    check_definitions(warehouse.draft, project.settings.models)
    absolute = [str(project.folder / path) for path in paths]
    with run.timing("ingest"):
        taken = ingest(project, warehouse.store, absolute, as_of, run.run_id, say)
    if taken.errors and warehouse.store.version() == 0:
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
    return list(taken.errors)


def combined(problems: Sequence[VolmillError], most: int = 20) -> VolmillError:
    """One error for all; it is bad input if any of them is."""
    lines = [str(problem) for problem in problems[:most]]
    if len(problems) > most:
        lines.append(f"... and {len(problems) - most:,} more.")
    only_failures = all(isinstance(problem, RunFailedError) for problem in problems)
    return (RunFailedError if only_failures else VolmillError)("\n".join(lines))
