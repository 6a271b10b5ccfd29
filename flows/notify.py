"""Tell the team how a night went. Free of Prefect, since a night may fail before that starts."""

import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import duckdb

from reports.notifications import call_heartbeat, heartbeat_url, send, service_at
from reports.text.messages import format_message
from reports.text.problems import FAILED_NIGHT, find_problems
from schemas.errors import VolmillError
from schemas.run import Run
from schemas.settings.project import Project
from schemas.settings.top_level import Settings
from schemas.status import ProjectStatus
from warehouse import reported_problems
from warehouse.queries.results import Results
from warehouse.queries.status import read_status


def unusable_addresses(settings: Settings) -> Iterator[VolmillError]:
    """What is wrong with the addresses, as far as can be told without calling them."""
    checks = [(f"notify #{n}", service_at, each) for n, each in enumerate(settings.notify, 1)]
    heartbeat = [("heartbeat", heartbeat_url, settings.heartbeat)] if settings.heartbeat else []
    for name, check, address in (*checks, *heartbeat):
        try:
            check(address)
        except VolmillError as error:
            yield VolmillError(f"{name}: {error}")


def notify(project: Project, run: Run, warn: Callable[[str], None]) -> None:
    """Send each address at most one message, and call the heartbeat after a good night."""
    settings, data, good = project.settings, project.data_path, run.status == "completed"
    state = _read_state(project) if settings.notify else None
    problems = [p for p in find_problems(state) if FAILED_NIGHT not in p.keys] if state else []
    where = f"{project.folder} on {socket.gethostname()}"
    for number, address in enumerate(settings.notify, 1):
        known = reported_problems.read(data, address)
        new = [problem for problem in problems if not known.issuperset(problem.keys)]
        with _warning(warn, f"No message could be sent to notify #{number}."):
            if new or not good or settings.notify_on_success:
                send(address, format_message(project.folder.name, run, state, new, where))
            if state:
                reported_problems.write(data, address, {k for p in problems for k in p.keys})
    if good and settings.heartbeat:
        with _warning(warn, "The heartbeat could not be called."):
            call_heartbeat(settings.heartbeat)


def _read_state(project: Project) -> ProjectStatus | None:
    """None if there are no results, or they cannot be read, which may be why the night failed."""
    with (
        suppress(VolmillError, OSError, ValueError, duckdb.Error),
        Results.open(project.data_path, private=True) as results,
    ):
        return read_status(results, project.data_path)
    return None


@contextmanager
def _warning(warn: Callable[[str], None], text: str) -> Iterator[None]:
    try:
        yield
    except VolmillError as error:
        warn(f"{text} {error}")
