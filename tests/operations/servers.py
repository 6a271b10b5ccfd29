"""Real servers for tests, each on a free port of loopback."""

import json
import os
import threading
import time
from contextlib import contextmanager, suppress

import httpx
import psutil
from werkzeug import Request, Response
from werkzeug.serving import make_server

from tests.harness import Mill, free_port, simulated_prices, wait_until

BUSY = 503  # a team's server, when two requests meet at SQLite; Prefect's client tries again
CLIENT = httpx.Client(timeout=60, trust_env=False, headers={"Connection": "close"})
SOURCES = '[[sources]]\npath = "prices"\n'


def without_server(**variables):
    """The environment of a user who has named no Prefect server."""
    return {
        name: text for name, text in os.environ.items() if name != "PREFECT_API_URL"
    } | variables


def poll(condition):
    """wait_until, gently: a server that is asked without pause has no time for the run."""
    return wait_until(lambda: condition() or time.sleep(0.5), 300)


@contextmanager
def web_server(application):
    """A WSGI application on loopback, as host:port."""
    server = make_server("127.0.0.1", 0, application, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield f"127.0.0.1:{server.port}"
    finally:
        server.shutdown()


def crowded_project(folder, settings=""):
    """Prices to 2022-07-15, beside a user's own modules that bear the names of ours."""
    mill = Mill(folder)
    mill.write(simulated_prices(("AAA", "BBB", "CCC")), "prices/closes.csv")
    mill.configure(settings + SOURCES)
    for name in ("flows/__init__.py", "tasks.py", "schemas/__init__.py"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("raise SystemExit('imported the wrong module')\n")
    return mill


class Api:
    """Prefect's REST API, as far as the tests need it."""

    def __init__(self, url, auth=None):
        self.url, self.auth = url, auth

    def __call__(self, path, body=None):
        method, url = "GET" if body is None else "POST", self.url + path

        def answer():
            reply = CLIENT.request(method, url, json=body, auth=self.auth)
            return reply.status_code != BUSY and reply

        return wait_until(answer).raise_for_status().json()

    def deployment(self, name):
        return self(f"/deployments/name/{name}/{name}")

    def start(self, name, scheduled=None, **parameters):
        state = {"type": "SCHEDULED", "state_details": {"scheduled_time": scheduled}}
        body = {"parameters": parameters} | ({"state": state} if scheduled else {})
        return self(f"/deployments/{self.deployment(name)['id']}/create_flow_run", body)["id"]

    def state(self, run):
        return self(f"/flow_runs/{run}")["state"]

    def outcome(self, run):
        ends = ("COMPLETED", "FAILED", "CRASHED", "CANCELLED")
        return poll(lambda: (state := self.state(run))["type"] in ends and state)

    def log(self, run):
        lines = self("/logs/filter", {"logs": {"flow_run_id": {"any_": [run]}}})
        return "\n".join(line["message"] for line in lines)


class Served:
    """A running `volmill serve`."""

    def __init__(self, mill, process, port):
        self.mill, self.process, self.port = mill, process, port
        self.address = f"http://127.0.0.1:{port}"
        self.greeting = "".join(process.stdout.readline() for _ in range(3))
        assert self.address in self.greeting
        self.password = (mill.folder / "data/prefect/password").read_text().strip()
        self.api = Api(f"{self.address}/api", tuple(self.password.split(":")))

    def family(self):
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]


@contextmanager
def serving(mill, port=None):
    port = port or free_port()
    with (
        (mill.folder / "serve.log").open("w") as log,
        mill.spawn("serve", "--port", port, stderr=log) as process,
    ):
        try:
            yield Served(mill, process, port)
        finally:
            process.kill()


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


class Team:
    """Takes messages and heartbeats."""

    def __init__(self):
        self.messages, self.beats, self.status = [], 0, 200

    @Request.application
    def __call__(self, request):
        if request.path == "/beat/Sekr3t":
            self.beats += 1
        elif request.path == "/hook/Sekr3t" and self.status == 200:
            self.messages.append(json.loads(request.data))
        return Response(request.path, self.status)

    def heard(self):
        messages, self.messages = self.messages, []
        return [f"{message['title']}\n{message['message']}" for message in messages]
