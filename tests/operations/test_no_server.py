"""Commands with no Prefect server, or with one that is not there."""

import signal
import socket
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest

from tests.harness import Mill, free_port, wait_until
from tests.operations.servers import crowded_project, is_alive, without_server
from warehouse.lock import write_lock


def test_two_first_runs_together_leave_a_stale_port_alone(tmp_path):
    mill = crowded_project(tmp_path / "project")
    env = without_server(PREFECT_HOME=str(tmp_path / "fresh"))
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        left = mill.folder / "data/prefect"  # by a server that was killed
        left.mkdir(parents=True)
        (left / "address").write_text(f"http://127.0.0.1:{stranger.getsockname()[1]}\n")
        (left / "password").write_text("volmill:secret\n")
        commands = [mill.spawn("run", env=env) for _ in range(2)]
        servers = [wait_until(psutil.Process(each.pid).children)[0] for each in commands]
        errors = [command.communicate()[1] for command in commands]
        stranger.setblocking(False)
        with pytest.raises(BlockingIOError):
            stranger.accept()
    assert [command.returncode for command in commands] == [0, 0], errors
    ours = ("Reading", "Stored", "Passed over", "Compiling", "100%", "Another run", "Nothing new")
    assert [line for line in "".join(errors).splitlines() if not line.startswith(ours)] == []
    assert mill.table("forecasts")["symbol"].to_list() == ["AAA", "BBB", "CCC"]
    assert not any(map(is_alive, servers))


def test_a_killed_command_takes_its_server_with_it(tmp_path):
    with crowded_project(tmp_path).spawn("run", env=without_server()) as command:
        (server,) = wait_until(psutil.Process(command.pid).children)
        command.kill()
    wait_until(lambda: not is_alive(server))


def test_ctrl_c_ends_a_wait_for_the_warehouse(tmp_path):
    mill = crowded_project(tmp_path)
    (tmp_path / "data").mkdir()
    # A shell's background job, as this may be, would pass on its deafness to Ctrl-C.
    hearing = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with write_lock(tmp_path / "data", print):
        command = mill.spawn("run", env=without_server(), preexec_fn=hearing)
        assert "waiting for it" in command.stderr.readline()
        time.sleep(0.5)  # from the message into the wait itself
        command.send_signal(signal.SIGINT)
        _, err = command.communicate(timeout=120)
    assert command.returncode == 130
    assert err == "Interrupted. The same command will carry on from here.\n"


def test_a_missing_server_in_prefects_profile_is_a_clear_error(tmp_path):
    url = f"http://127.0.0.1:{free_port()}/api"
    profile = f'active = "team"\n[profiles.team]\nPREFECT_API_URL = "{url}"\n'
    (tmp_path / "profiles.toml").write_text(profile)
    mill = crowded_project(tmp_path / "project")
    with mill.spawn("run", env=without_server(PREFECT_HOME=str(tmp_path))) as command:
        _, err = command.communicate()
    assert command.returncode == 2
    assert err.startswith(f"The Prefect server at {url} cannot be reached")
    assert err.count("\n") == 1
    assert "The last nightly run failed: The Prefect server" in mill("status", status=1).out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("backfill --start 2022-02-01 --end 2022-01-01", "is after the end"),
        ("backfill --start 2022-01-01 --end 2022-02-01 --models grach", 'Did you mean "garch"'),
        ("run --as-of 2999-01-01", "is in the future"),
        ("run missing.csv", "no such file"),
    ],
)
def test_cheap_mistakes_are_refused_before_prefect_starts(command, message, tmp_path):
    script = (
        "import sys; from volmill.main import main; "
        "print(main(sys.argv[1:]), 'prefect' in sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, *command.split()],
        cwd=Mill(tmp_path).folder,
        capture_output=True,
        text=True,
    )
    assert done.stdout == "2 False\n"
    assert message in done.stderr
