"""What the team and a monitor hear of a night. Both are one web server on loopback."""

import signal
import threading
from urllib.parse import unquote

import polars as pl
import pytest

from reports.notifications import send, service_at
from reports.text.messages import Message, format_message
from schemas.errors import RunFailedError, VolmillError
from schemas.run import Run
from schemas.settings.top_level import read_settings, salvage_notify
from schemas.status import Problem
from tests.harness import Mill, free_port, simulated_prices
from tests.operations.servers import SOURCES, Team, web_server, without_server
from warehouse.lock import write_lock

PRICES = simulated_prices(("AAA", "BBB"))
DAYS = PRICES["date"].unique().sort().to_list()


@pytest.fixture
def team(monkeypatch):
    team = Team()
    monkeypatch.setenv("HOOK", "hook/Sekr3t")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with web_server(team) as team.address:
        team.settings = (
            f'notify = ["json://{team.address}/${{HOOK}}"]\n'
            f'heartbeat = "http://{team.address}/beat/Sekr3t"\n'
        )
        yield team


def deliver(mill, day, jumps=False):
    factor = pl.when(jumps & (pl.col("symbol") == "BBB") & (pl.col("date") >= DAYS[-3]))
    prices = PRICES.with_columns(close=pl.col("close") * factor.then(7.3).otherwise(1))
    mill.write(prices.filter(pl.col("date") <= day), "prices/closes.csv")


def test_a_problem_is_told_once_and_a_failure_every_time(mill, team):
    mill.configure(team.settings + SOURCES)
    deliver(mill, DAYS[-4])
    clean = mill("run", "--quiet")
    assert (clean.out, clean.err, team.heard(), team.beats) == ("", "", [], 1)

    deliver(mill, DAYS[-3], jumps=True)
    team.status = 500
    unheard = mill("run", "--quiet")
    assert "No message could be sent to notify #1." in unheard.err
    assert "The heartbeat could not be called. It answered 500." in unheard.err
    team.status, team.beats = 200, 0
    mill("run")
    (message,) = team.heard()
    assert "needs attention" in message
    assert f"volmill exclude BBB {DAYS[-3]}" in message

    deliver(mill, DAYS[-2], jumps=True)
    mill("run")
    assert (team.heard(), team.beats) == ([], 2)

    for _ in range(2):
        late = mill("run", "--as-of", "2022-07-29", "--quiet", status=1)
        (message,) = team.heard()
        assert late.err.splitlines()[0] in message
        assert "the night of 2022-07-29 failed" in message
        assert "volmill exclude" not in message
    assert team.beats == 2
    assert mill.sql("SELECT count(*) FROM runs WHERE status = 'failed'").item() == 2
    assert "Sekr3t" not in unheard.err + str(mill.sql("FROM runs").rows())


def test_a_night_that_fails_before_it_starts_is_told_and_recorded(mill, team, monkeypatch):
    mill.configure("notify_on_success = true\n" + team.settings + SOURCES)
    deliver(mill, DAYS[-1])
    mill("run")
    assert "went well" in team.heard()[0]
    forecasts = mill.table("forecasts")

    mill.configure("timezone = London\n" + team.settings + SOURCES)
    mill("run", status=2)
    mill.configure(team.settings + SOURCES)
    monkeypatch.setenv("PREFECT_API_URL", f"http://127.0.0.1:{free_port()}/api")
    with mill.spawn("run") as command:
        command.communicate()
    causes = ("cannot be read as TOML", "cannot be reached")
    recorded = mill.sql("SELECT message FROM runs WHERE status = 'failed' ORDER BY started_at")
    for cause, told, row in zip(causes, team.heard(), recorded["message"], strict=True):
        assert cause in told
        assert cause in row
    assert "The last nightly run failed: The Prefect server" in mill("status", status=1).out
    assert mill.table("forecasts").equals(forecasts)


def test_a_wrong_address_fails_the_night_after_it_publishes(mill, team):
    mill.configure(team.settings.replace('"]', '", "pigeon://Sekr3t"]') + SOURCES)
    deliver(mill, DAYS[-1])
    failed = mill("run", status=2)
    assert "notify #2: Apprise does not accept the address." in team.heard()[0]
    assert "Sekr3t" not in failed.err
    assert mill.table("latest")["status"].to_list() == ["ok", "ok"]


def test_a_cancelled_first_night_is_told_and_in_status(tmp_path, team):
    mill = Mill(tmp_path)
    mill.configure(team.settings + SOURCES)
    (tmp_path / "data").mkdir()
    with write_lock(tmp_path / "data", print), mill.spawn("run", env=without_server()) as command:
        assert "waiting for it" in command.stderr.readline()
        command.send_signal(signal.SIGTERM)
        command.communicate(timeout=120)
    (message,) = team.heard()
    assert "the nightly run was cancelled" in message
    assert "cancelled" in mill("status", status=1).out


def test_a_night_that_is_stopped_before_its_flow_starts_is_told_too(tmp_path, team):
    mill, asked = Mill(tmp_path), threading.Event()
    mill.configure(team.settings + SOURCES)

    def slow_server(*_):
        asked.set()
        command.wait(120)
        return []

    with web_server(slow_server) as address:
        environment = without_server(PREFECT_API_URL=f"http://{address}/api")
        with mill.spawn("run", env=environment) as command:
            assert asked.wait(120)
            command.send_signal(signal.SIGTERM)
            command.communicate(timeout=120)
    assert command.returncode == 128 + signal.SIGTERM
    (message,) = team.heard()
    assert "the nightly run was cancelled" in message
    assert "cancelled" in mill("status", status=1).out


@pytest.mark.parametrize(
    "text",
    [
        'windoww = 5\nnotify = ["json://a"]',
        'timezone = "London\nnotify = [\n  "json://a",  # the desk\n]\n[[sources]',
        '[[sources]]\npath = "prices"\nnotify = ["json://a"]',
        'notify = "json://a"',
    ],
)
def test_addresses_are_read_from_wrong_settings_and_not_shown(text, tmp_path):
    (path := tmp_path / "volmill.toml").write_text(text)
    with pytest.raises(VolmillError) as refusal:
        read_settings(path)
    assert "json://a" not in str(refusal.value)
    assert salvage_notify(path) == ("json://a",)


def test_a_variable_may_hold_any_password(monkeypatch):
    monkeypatch.setenv("PASSWORD", "a/b@c?d#e")
    (service,) = service_at("json://me:${PASSWORD}@127.0.0.1/hook")
    assert (service.host, unquote(service.password)) == ("127.0.0.1", "a/b@c?d#e")


def test_a_service_that_is_down_is_not_named():
    with pytest.raises(RunFailedError, match=r"(?i)connection error") as failure:
        send(f"json://127.0.0.1:{free_port()}/Sekr3t", Message("failure", "title", "body"))
    assert "Sekr3t" not in str(failure.value)


@pytest.mark.parametrize("markup", ["<!channel>", "<@U1>", "@everyone", "<http://a|b>", "[a](b)"])
def test_users_text_is_no_mention_or_link(markup):
    run = Run(run_id="1", flow="nightly")
    run.end(VolmillError(f"{markup}.csv\x1b cannot be read"))
    message = format_message(f"{markup}\nBcc: x", run, None, [], "/srv")
    assert markup not in message.title + message.body
    assert "\n" not in message.title
    assert message.body.replace("\N{ZERO WIDTH SPACE}", "").startswith(f"{markup}.csv\\x1b")


def test_a_long_message_fits_the_service_and_keeps_its_command(team, monkeypatch):
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.body_maxlen", 2000)  # as Discord's
    run = Run(run_id="1", flow="nightly")
    run.end(VolmillError("A vendor said no.\n" * 500))
    message = format_message("risk", run, None, [Problem("Suspect. " * 200)], "/srv")
    send(f"json://{team.address}/${{HOOK}}", message)
    (body,) = (each["message"] for each in team.messages)
    assert len(body) <= 2000
    assert "    volmill run" in body
