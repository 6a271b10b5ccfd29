"""One `volmill serve`, used as people use it: by its schedule, the command line and a browser."""

import os
import re
import shutil
import socket
import stat
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime
from zoneinfo import ZoneInfo

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.harness import Mill, free_port
from tests.operations.servers import CLIENT, crowded_project, poll, serving, without_server
from tests.operations.test_serve_lifecycle import start_waiting_run
from warehouse import unpublished_runs
from warehouse.lock import write_lock

# Half a day away, so that the schedule itself starts no run during the tests.
HOUR = (datetime.now(ZoneInfo("America/Chicago")).hour + 12) % 24
SETTINGS = f'timezone = "America/Chicago"\nschedule = "15 {HOUR} * * *"\n'


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serving(crowded_project(tmp_path_factory.mktemp("serve") / "a b%41", SETTINGS)) as served:
        yield served


@pytest.fixture(scope="module")
def page(served):
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not installed")
    offline = [
        "--disable-background-networking",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    strays = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=offline)
        page = browser.new_page(base_url=served.address, timezone_id="America/Los_Angeles")
        page.set_default_timeout(120_000)
        expect.set_options(timeout=120_000)
        page.route(
            # The server would pass a request for a collection view on to GitHub.
            lambda url: not url.startswith(f"{served.address}/") or "/collections/views" in url,
            lambda route: (strays.append(route.request.url), route.abort()),
        )
        page.goto("/v2/deployments")
        page.locator("input[type=password]").fill(served.password)
        page.get_by_role("button", name="Login").click()
        expect(page.get_by_role("link", name="backfill").first).to_be_visible()
        yield page
    assert not strays


def test_the_schedule_is_the_projects(served):
    def planned():
        body = {"flow_runs": {"state": {"type": {"any_": ["SCHEDULED"]}}}}
        return served.api("/flow_runs/filter", body)

    for run in poll(planned):
        moment = datetime.fromisoformat(run["expected_start_time"])
        assert f"{moment.astimezone(ZoneInfo('America/Chicago')):%H:%M}" == f"{HOUR:02}:15"
    assert served.api.deployment("backfill")["schedules"] == []


def test_it_listens_on_loopback_alone(served):
    sockets = [each for process in served.family() for each in process.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


def test_the_api_needs_the_password(served):
    for auth in (None, ("volmill", "wrong")):
        reply = httpx.post(f"{served.address}/api/flows/filter", auth=auth, trust_env=False)
        assert reply.status_code == 401


def test_other_origins_are_refused(served):
    asking = {"Origin": "http://127.0.0.1:1", "Access-Control-Request-Method": "POST"}
    reply = httpx.options(f"{served.address}/api/flows/filter", headers=asking, trust_env=False)
    assert reply.status_code == 400
    assert "access-control-allow-origin" not in reply.headers


def test_the_password_is_private(served):
    folder = served.mill.folder
    assert stat.S_IMODE((folder / "data/prefect/password").stat().st_mode) == 0o600
    assert stat.S_IMODE((folder / "data/prefect").stat().st_mode) == 0o700
    shown = [served.greeting, (folder / "serve.log").read_text(), served.api("/admin/settings")]
    shown += [process.cmdline() for process in served.family()]
    assert served.password.split(":")[1] not in str(shown)


def test_telemetry_is_off(served):
    assert served.api("/admin/settings")["server"]["analytics_enabled"] is False
    assert served.family()[1].environ()["DO_NOT_TRACK"] == "1"


def test_a_second_server_for_the_project_is_refused(served):
    refusal = served.mill("serve", "--port", free_port(), status=2)
    assert f"running here already, at {served.address}" in refusal.err


def test_a_port_in_use_is_refused(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is in use" in Mill(tmp_path)("serve", "--port", port, status=2).err


def test_requests_that_meet_at_the_database_are_all_answered(served):
    url = f"{served.api.url}/deployments/{served.api.deployment('backfill')['id']}/create_flow_run"
    later = {"type": "PENDING"}  # so that none starts
    body = {"parameters": {"start": "2022-03-01", "end": "2022-03-01"}, "state": later}
    with ThreadPoolExecutor(4) as pool:
        replies = pool.map(lambda _: CLIENT.post(url, json=body, auth=served.api.auth), range(24))
    assert {reply.status_code for reply in replies} == {201}


def test_a_scheduled_run_takes_its_date_in_the_projects_zone(served):
    run = served.api.start("nightly", scheduled="2022-07-07T00:30:00Z")  # 19:30 the day before
    assert served.api.outcome(run)["type"] == "COMPLETED"
    made = served.mill.sql(f"SELECT DISTINCT as_of FROM forecasts WHERE run_id = '{run}'")
    assert made["as_of"].to_list() == [date(2022, 7, 6)]


def test_a_command_finds_the_server_despite_a_proxy(served):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        env = without_server(http_proxy=address, HTTP_PROXY=address, no_proxy="", NO_PROXY="")
        days = ("--start", "2022-05-02", "--end", "2022-05-02")
        with served.mill.spawn("backfill", *days, env=env) as command:
            _, err = command.communicate()
        assert command.returncode == 0, err
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()
    run = served.mill.sql("SELECT run_id FROM runs WHERE start_date = '2022-05-02'").item()
    assert served.api.state(run)["type"] == "COMPLETED"


def test_a_wrong_password_is_a_clear_error(served):
    env = without_server(PREFECT_API_URL=served.api.url, PREFECT_API_AUTH_STRING="a:b")
    with served.mill.spawn("run", env=env) as command:
        _, err = command.communicate()
    assert command.returncode == 2
    assert err.startswith(f"The Prefect server at {served.api.url} refused the password.")
    assert err.count("\n") == 1


def test_a_backfill_from_the_form(served, page):
    page.goto(f"/v2/deployments/deployment/{served.api.deployment('backfill')['id']}/run")
    form = page.get_by_role("tabpanel", name="Form")
    expect(form).to_contain_text("The last date to fit; it is included.")
    expect(form).not_to_contain_text(re.compile("paths|folder"))
    for field, day in (("start", "March 1st, 2022"), ("end", "March 4th, 2022")):
        form.get_by_role("button", name=field, exact=True).click()
        page.get_by_label("Choose the Year").select_option("2022")
        page.get_by_label("Choose the Month").select_option(label="Mar")
        page.get_by_role("dialog").get_by_role("button", name=day).click()
        page.keyboard.press("Escape")
        expect(page.get_by_role("dialog")).to_have_count(0)
    form.get_by_label("symbols").fill("AAA\nCCC\n")
    form.get_by_label("models").fill("second thoughts")
    form.get_by_label("models").clear()

    with page.expect_response("**/create_flow_run") as reply:
        page.get_by_role("button", name="Submit").click()
    run = reply.value.json()["id"]

    assert served.api.outcome(run)["type"] == "COMPLETED"
    made = served.mill.sql(f"SELECT symbol, as_of FROM forecasts WHERE run_id = '{run}'")
    assert sorted(made.rows()) == [
        (symbol, date(2022, 3, day)) for symbol in ("AAA", "CCC") for day in (1, 2, 3, 4)
    ]
    page.goto(f"/v2/runs/flow-run/{run}")
    expect(page.get_by_text("batch 1 of 1: garch through 2022-03-04")).to_be_visible()
    page.get_by_role("tab", name="Artifacts").click()
    expect(page.get_by_text("backfill-summary").first).to_be_visible()
    page.get_by_text("Batches done").click()
    expect(page.get_by_text("100%").first).to_be_visible()


def test_a_failed_run_shows_its_reason(served, page):
    run = served.api.start("nightly", scheduled="2022-07-22T23:30:00Z")
    reason = "is 5 sessions behind: its newest price is of 2022-07-15, not 2022-07-22."
    outcome = served.api.outcome(run)
    assert outcome["type"] == "FAILED"
    assert reason in outcome["message"]
    page.goto(f"/v2/runs/flow-run/{run}")
    expect(page.get_by_text(reason).first).to_be_visible()
    assert "Traceback" not in served.api.log(run) + (served.mill.folder / "serve.log").read_text()
    artifacts = served.api("/artifacts/filter", {"artifacts": {"flow_run_id": {"any_": [run]}}})
    assert "nightly-summary" in {artifact["key"] for artifact in artifacts}
    assert "Finished in state Completed" not in served.api.log(run)
    failed = {"flow_run_id": {"any_": [run]}, "state": {"type": {"any_": ["FAILED"]}}}
    (step,) = poll(lambda: served.api("/task_runs/filter", {"task_runs": failed}))
    assert step["name"].startswith("check_feed")


def test_runs_that_are_cancelled_or_killed_are_on_record(served):
    def noted():
        return {run.run_id: run for run in unpublished_runs.entries(data).values()}

    data = served.mill.folder / "data"
    with write_lock(data, print):
        cancelled = start_waiting_run(served)
        served.api(f"/flow_runs/{cancelled}/set_state", {"state": {"type": "CANCELLING"}})
        assert poll(lambda: noted().get(cancelled)).status == "cancelled"
        poll(lambda: len(served.family()) == 2)
        killed = served.api.start("nightly")
        poll(lambda: "waiting for it" in served.api.log(killed))
        served.family()[2].kill()
        assert poll(lambda: noted().get(killed)).status == "failed"
    assert "The last nightly run failed: Its process died." in served.mill("status", status=1).out
