"""Run a flow from the command line."""

import logging
import signal
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from flows.parameters import check_dask_extra, check_not_future, check_range, chosen_models
from flows.tuning import tuned_import
from schemas.errors import DamageError, VolmillError
from schemas.settings.project import Project
from volmill.connection import prepare_connection
from volmill.prefect_setup import configure_prefect
from warehouse.layout import check_format, current_snapshot


def launch(
    name: str, project: Project, verbose: bool, quiet: bool = False, /, **parameters: Any
) -> None:
    """Run the flow of that name with progress on standard error, and print what it published."""
    _check(name, project, parameters)
    configure_prefect(verbose)
    connection = prepare_connection(project)
    flow = _load_flow(name)
    # polars' handler has the kernel resume a wait for the lock, as if Ctrl-C had not been pressed.
    signal.siginterrupt(signal.SIGINT, True)
    terminal = logging.getLogger("volmill.progress")
    terminal.setLevel(logging.WARNING if quiet else logging.INFO)
    terminal.handlers = [] if verbose else [logging.StreamHandler(sys.stderr)]
    from reports.text.formatting import printable_lines

    with connection():
        state = flow(**parameters, folder=str(project.folder), return_state=True)
        readable = current_snapshot(project.data_path) and not isinstance(state.data, DamageError)
        if readable and not quiet:
            _print_outcome(project, str(state.state_details.flow_run_id))
        if said := state.result():
            print(printable_lines(said))


def _check(name: str, project: Project, parameters: dict[str, Any]) -> None:
    """Refuse now what the flow would refuse after the seconds that Prefect takes to start."""
    check_format(project.data_path)
    if name == "nightly":
        check_not_future(project, parameters.get("as_of"))
    if name == "backfill":
        check_range(parameters["start"], parameters["end"])
        chosen_models(project, parameters.get("models", ""))
    check_dask_extra(project.settings)


def _load_flow(name: str) -> Any:
    flow = getattr(tuned_import(f"flows.{name}"), name)
    # Prefect's own way to show parameters in the UI imports FastAPI, a twentieth of a short run.
    flow.serialize_parameters = partial(to_jsonable_python, serialize_unknown=True)
    return flow


def _print_outcome(project: Project, run_id: str) -> None:
    # Imported late, so that the temporary server need not wait for polars and DuckDB.
    from reports.text.portfolios import describe_portfolio
    from reports.text.runs import describe_outcome
    from warehouse.queries.portfolios import read_latest_portfolios
    from warehouse.queries.results import Results
    from warehouse.queries.status import read_run, status_counts

    with Results.open(project.data_path) as results:
        if run := read_run(results, run_id):
            print(describe_outcome(run, status_counts(results)))
            for latest in read_latest_portfolios(results).iter_rows(named=True):
                print(describe_portfolio(latest))


def absolute_paths(paths: Iterable[str]) -> tuple[str, ...]:
    """Paths as typed, checked before the seconds that Prefect takes to start."""
    for path in paths:
        if not Path(path).exists() and not set("*?[") & set(path):
            raise VolmillError(f"{path}: there is no such file or folder. Nothing was stored.")
    return tuple(str(Path(path).absolute()) for path in paths)
