"""Run a flow from the command line."""

import importlib
import logging
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from reports.runs import describe_outcome
from schemas.errors import VolmillError
from schemas.project import Project
from schemas.run import Run
from volmill.prefect_setup import configure_prefect
from warehouse.health import status_counts
from warehouse.layout import check_format, current_snapshot
from warehouse.reader import Results


def launch(name: str, project: Project, verbose: bool, **parameters: Any) -> None:
    """Run the flow of that name with progress on standard error, and print what it published."""
    check_format(project.data_path)
    configure_prefect(project, verbose)
    flow = getattr(importlib.import_module(f"flows.{name}"), name)
    terminal = logging.getLogger("volmill.progress")
    terminal.setLevel(logging.INFO)
    terminal.handlers = [] if verbose else [logging.StreamHandler(sys.stderr)]
    state = flow(**parameters, folder=str(project.folder), return_state=True)
    if current_snapshot(project.data_path):
        _print_outcome(project, str(state.state_details.flow_run_id))
    state.result()


def _print_outcome(project: Project, run_id: str) -> None:
    with Results.open(project.data_path) as results:
        for row in results.query("FROM runs WHERE run_id = ?", [run_id]).to_dicts():
            print(describe_outcome(Run(**row), status_counts(results)))


def absolute_paths(paths: Iterable[str]) -> tuple[str, ...]:
    """Paths as typed, checked before the seconds that Prefect takes to start."""
    for path in paths:
        if not Path(path).exists() and not set("*?[") & set(path):
            raise VolmillError(f"{path}: there is no such file or folder. Nothing was stored.")
    return tuple(str(Path(path).absolute()) for path in paths)
