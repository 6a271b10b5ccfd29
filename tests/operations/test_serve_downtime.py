"""`volmill serve` lost under a running command, and started again after missed nights."""

import socket
import sqlite3
from contextlib import closing

import pytest

from tests.harness import is_listening, wait_until
from tests.operations.servers import CLIENT, crowded_project, serving, without_server
from tests.operations.test_serve_lifecycle import HOUR
from warehouse.lock import write_lock


def test_a_lost_server_and_its_return(tmp_path):
    mill = crowded_project(tmp_path / "project", f'schedule = "0 {HOUR} * * *"\n')
    with serving(mill) as first, write_lock(mill.folder / "data", print):
        assert "PAUSED" not in first.greeting
        nightly = first.api.deployment("nightly")
        schedule = f"/deployments/{nightly['id']}/schedules/{nightly['schedules'][0]['id']}"
        CLIENT.patch(first.api.url + schedule, json={"active": False}, auth=first.api.auth)
        missed = [first.api.start("nightly", f"2099-07-{day}T23:30:00Z") for day in range(10, 16)]

        command = mill.spawn("run", env=without_server())
        assert "waiting for it" in command.stderr.readline()

        first.process.kill()
        wait_until(lambda: not is_listening(first.port))
        stranger = socket.create_server(("127.0.0.1", first.port))
    with stranger:
        _, err = command.communicate(timeout=300)
        stranger.setblocking(False)
        with pytest.raises(BlockingIOError):
            stranger.accept()
    assert command.returncode == 1
    assert "was lost during the run" in err
    assert "Traceback" not in err

    with closing(sqlite3.connect(mill.folder / "data/prefect/prefect.db")) as history, history:
        for column in ("expected_start_time", "next_scheduled_start_time"):
            history.execute(f"UPDATE flow_run SET {column} = replace({column}, '2099-', '2022-')")
    with serving(mill) as second:
        assert "is PAUSED" in second.greeting
        states = [second.api.state(run)["type"] for run in missed]
        assert [state == "CANCELLED" for state in states] == [True] * 5 + [False]
