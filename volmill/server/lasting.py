"""The process behind `volmill serve`: Prefect's API and UI, and a runner for the deployments."""

import asyncio
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import uvicorn
from prefect import get_client
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.sorting import FlowRunSort
from prefect.deployments.runner import RunnerDeployment
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.runner import Runner
from prefect.server.api.server import create_app
from prefect.states import Cancelled, Crashed

from reports.text.formatting import printable_lines
from schemas.errors import RunFailedError, VolmillError
from schemas.settings.project import Project
from volmill.deployments import declared_deployments, declared_project
from volmill.server.process import address_of, take_over
from volmill.server.retries import with_retries
from volmill.server.state import home, password_path

_SECONDS_BETWEEN_POLLS = 4


def _main(listener: socket.socket) -> None:
    project, deployments = Project.load("."), declared_deployments()
    greeting = (
        f"The Prefect UI is at {address_of(listener)}\nIts password is in {password_path(project)}"
    )
    with _api(project, listener):
        asyncio.run(_run_deployments(deployments, greeting))


@contextmanager
def _api(project: Project, listener: socket.socket) -> Iterator[None]:
    # A first start that was cut short may have left half a migration, which none can finish.
    if not (migrated := home(project) / "migrated").exists():
        for path in home(project).glob("prefect.db*"):
            path.unlink()
    config = uvicorn.Config(
        with_retries(create_app()), log_config=None, timeout_graceful_shutdown=2
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    while not server.started:
        if not thread.is_alive():
            raise RunFailedError(
                f"Prefect's server did not start. If its database is damaged, remove "
                f"{home(project) / 'prefect.db'}*: it holds only the UI's history."
            )
        time.sleep(0.05)
    migrated.touch()
    try:
        yield
    finally:
        APILogWorker.drain_all()
        EventsWorker.drain_all()
        server.should_exit = True
        thread.join()


async def _run_deployments(deployments: list[RunnerDeployment], greeting: str) -> None:
    # No limit: waiting backfills must not keep the nightly run from the warehouse's own queue.
    runner = Runner("volmill", _SECONDS_BETWEEN_POLLS, limit=None, pause_on_shutdown=False)
    async with get_client() as client:
        await _close_abandoned_runs(client)
        paused = {known.name for known in await client.read_deployments() if known.paused}
        for deployment in deployments:
            deployment.paused = deployment.name in paused  # or the runner would resume it
            await runner.aadd_deployment(deployment)
        nightly = await client.read_deployment_by_name("nightly/nightly")
        await _keep_one_missed_run(client, nightly)
    print(printable_lines(f"{greeting}\n{_describe_schedule(nightly)} Ctrl-C stops."), flush=True)
    await runner.start()  # returns on SIGTERM, having cancelled the runs in progress


def _describe_schedule(nightly: DeploymentResponse) -> str:
    schedule = "{cron} in {timezone}".format_map(declared_project())
    if nightly.paused or not any(entry.active for entry in nightly.schedules):
        return (
            f"The nightly schedule, {schedule}, is PAUSED: no run will start. "
            "Switch it on in the UI, under Deployments, nightly."
        )
    return f"The nightly schedule is {schedule}."


async def _close_abandoned_runs(client: PrefectClient) -> None:
    """The runs of a server that was killed died with it, and would show as running for ever."""
    unfinished = FlowRunFilter.model_validate(
        {
            "state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}},
            "deployment_id": {"is_null_": False},
        }
    )
    message = "The server was killed during this run. The next run carries on from it."
    for run in await client.read_flow_runs(flow_run_filter=unfinished):
        await client.set_flow_run_state(run.id, Crashed(message=message), force=True)


async def _keep_one_missed_run(client: PrefectClient, nightly: DeploymentResponse) -> None:
    """Of the nights that came due while the server was down, the newest does the work of all."""
    overdue = FlowRunFilter.model_validate(
        {
            "state": {"type": {"any_": ["SCHEDULED"]}},
            "deployment_id": {"any_": [nightly.id]},
            "expected_start_time": {"before_": datetime.now(UTC)},
        }
    )
    runs = await client.read_flow_runs(
        flow_run_filter=overdue, sort=FlowRunSort.EXPECTED_START_TIME_ASC
    )
    message = "Missed while the server was down. A later run fills its sessions."
    for run in [run for run in runs if not run.parameters.get("as_of")][:-1]:
        await client.set_flow_run_state(run.id, Cancelled(message=message), force=True)


if __name__ == "__main__":
    try:
        _main(take_over())
    except VolmillError as error:
        print(printable_lines(str(error)), file=sys.stderr)
        sys.exit(error.exit_status)
