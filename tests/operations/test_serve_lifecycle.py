"""`volmill serve` killed, moved, started again and stopped."""

import signal
from datetime import date, datetime
from zoneinfo import ZoneInfo

from schemas.settings.project import Project
from tests.harness import Mill, is_listening, wait_until
from tests.operations.servers import crowded_project, is_alive, poll, serving
from volmill.server.state import running_server
from warehouse.lock import write_lock

HOUR = (datetime.now(ZoneInfo("America/New_York")).hour + 12) % 24  # no scheduled run interferes
DAY = {"start": "2022-03-01", "end": "2022-03-01"}


def start_waiting_run(served):
    run = served.api.start("backfill", **DAY)
    poll(lambda: "waiting for it" in served.api.log(run))
    return run


def test_kill_move_restart_and_stop(tmp_path):
    mill = crowded_project(tmp_path / "before", f'schedule = "0 {HOUR} * * *"\n')
    (mill.folder / "data/prefect").mkdir(parents=True)
    (mill.folder / "data/prefect/prefect.db").write_text("left by a first start that was cut short")
    with serving(mill) as first, write_lock(mill.folder / "data", print):
        killed, family = start_waiting_run(first), first.family()
        assert len(family) == 3  # the command, the server and the run
        first.process.kill()
        wait_until(lambda: not any(map(is_alive, family)))
    assert running_server(Project.load(mill.folder)) is None

    mill = Mill(mill.folder.rename(tmp_path / "after"))
    mill.configure((mill.folder / "volmill.toml").read_text().replace('"0 ', '"5 '))
    with serving(mill, first.port) as second:
        assert second.password == first.password
        assert second.api.state(killed)["type"] == "CRASHED"
        schedules = second.api.deployment("nightly")["schedules"]
        assert [entry["schedule"]["cron"] for entry in schedules] == [f"5 {HOUR} * * *"]
        assert second.api.outcome(second.api.start("backfill", **DAY))["type"] == "COMPLETED"
        assert mill.table("forecasts")["as_of"].to_list() == [date(2022, 3, 1)] * 3

        with write_lock(mill.folder / "data", print):
            start_waiting_run(second)
            family = second.family()
            second.process.send_signal(signal.SIGTERM)
            assert second.process.wait() == 0
            assert not any(map(is_alive, family))
    assert not is_listening(second.port)
    assert "Traceback" not in (mill.folder / "serve.log").read_text()
    assert not (tmp_path / "before").exists()
