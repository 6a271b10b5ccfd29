"""prefect.yaml on a Prefect server that is not volmill's own."""

import subprocess
from datetime import date

import pytest

from schemas.errors import VolmillError
from tests.harness import BIN, ROOT, Mill, free_port
from tests.operations.servers import Api, crowded_project, poll
from volmill.deployments import declared_deployments


def test_deploy_all_and_a_process_worker(prefect_server, tmp_path):
    mill = crowded_project(tmp_path / "project", 'timezone = "Asia/Tokyo"\n')
    api, prefect = Api(prefect_server), [BIN / "prefect", "--no-prompt"]
    worker = [*prefect, "worker", "start", "--pool", "volmill", "--type", "process"]
    with subprocess.Popen([*worker, "--install-policy", "never"], cwd=tmp_path) as process:
        try:
            poll(lambda: api("/work_pools/filter", {"work_pools": {"type": {"any_": ["process"]}}}))
            deploy = [*prefect, "deploy", "--all", "--prefect-file", ROOT / "prefect.yaml"]
            subprocess.run(deploy, cwd=mill.folder, check=True)
            run = api.start("nightly", scheduled="2022-07-06T23:30:00Z")  # 08:30 the day after
            assert api.outcome(run)["type"] == "COMPLETED", api.log(run)
        finally:
            process.terminate()
    assert mill.table("forecasts")["as_of"].to_list() == [date(2022, 7, 7)] * 3
    (entry,) = api.deployment("nightly")["schedules"]
    assert (entry["schedule"]["cron"], entry["schedule"]["timezone"]) == (
        "30 20 * * *",
        "Asia/Tokyo",
    )
    backfill = api.deployment("backfill")
    fields = backfill["parameter_openapi_schema"]["properties"]
    assert list(fields) == ["start", "end", "symbols", "models", "recompute", "published"]
    assert backfill["job_variables"]["env"]["DO_NOT_TRACK"] == "1"


@pytest.mark.parametrize("cron", ["", "nightly", "61 20 * * *", "0 20 31 2 *", "0 30 20 * * *"])
def test_a_bad_schedule_is_refused(cron, tmp_path, monkeypatch):
    Mill(tmp_path).configure(f'schedule = "{cron}"')
    monkeypatch.chdir(tmp_path)
    with pytest.raises(VolmillError, match=r"volmill\.toml: schedule: .* is not a cron line"):
        declared_deployments()


def test_serve_refuses_a_bad_schedule(tmp_path):
    mill = Mill(tmp_path)
    mill.configure('schedule = "6pm"')
    with mill.spawn("serve", "--port", free_port()) as command:
        _, err = command.communicate()
    assert command.returncode == 2
    assert 'schedule: "6pm" is not a cron line' in err
    assert err.count("\n") == 1
