"""The system's own Firefox, over WebDriver BiDi. Playwright needs a patched build."""

import itertools
import json
import subprocess
from contextlib import contextmanager

from websockets.sync.client import connect

from tests.harness import free_port, is_listening, wait_until


class Tab:
    def __init__(self, socket):
        self.socket, self.numbers, self.errors = socket, itertools.count(), []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        self.socket.send(json.dumps({"id": next(self.numbers), "method": method, "params": params}))
        while (reply := json.loads(self.socket.recv(120)))["type"] == "event":
            if reply["params"]["level"] == "error":
                self.errors.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]

    def goto(self, url):
        self.send("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def reload(self):
        self.send("browsingContext.reload", context=self.context, wait="complete")

    def evaluate(self, expression):
        script = {"expression": f"JSON.stringify([{expression}])", "awaitPromise": False}
        outcome = self.send("script.evaluate", target={"context": self.context}, **script)
        assert outcome["type"] == "success", outcome
        return json.loads(outcome["result"]["value"])[0]


@contextmanager
def firefox_tab(program, profile):
    (profile / "user.js").write_text('user_pref("network.dns.disabled", true);')
    port = free_port()
    options = ["--headless", "--no-remote", "--profile", profile, f"--remote-debugging-port={port}"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([program, *options], **quiet) as process:
        try:
            wait_until(lambda: is_listening(port))
            with connect(f"ws://127.0.0.1:{port}/session", proxy=None, open_timeout=120) as socket:
                yield Tab(socket)
        finally:
            process.terminate()
