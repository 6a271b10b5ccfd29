"""A real Dask scheduler and its workers, all on loopback."""

import os
import signal
import subprocess

import distributed
import psutil

from tests.harness import BIN, free_port, is_listening, wait_until


class Cluster:
    def __init__(self, folder, stack):
        self.folder, self.stack, port = folder, stack, free_port()
        self.address = f"tcp://127.0.0.1:{port}"
        self.scheduler = self.spawn("scheduler", "--port", str(port))
        wait_until(lambda: is_listening(port))
        self.client = stack.enter_context(distributed.Client(self.address, set_as_default=False))

    def spawn(self, *args):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        env = os.environ | {
            "DASK_TEMPORARY_DIRECTORY": str(self.folder),
            "PREFECT_API_URL": f"http://127.0.0.1:{free_port()}/api",  # workers reach no Prefect
        }
        process = self.stack.enter_context(
            subprocess.Popen([BIN / "dask", *args, *local], cwd=self.folder, env=env)
        )
        self.stack.callback(kill, process)
        return process

    def add_workers(self, *names):
        options = ("--nthreads", "1", "--name")
        workers = {name: self.spawn("worker", self.address, *options, name) for name in names}
        self.client.wait_for_workers(len(names), timeout=120)
        return workers

    def busy_worker(self):
        workers = self.client.scheduler_info()["workers"]
        busy = [address for address, keys in self.client.processing().items() if keys]
        return busy and workers[busy[0]]["name"]


def kill(process):
    if process.poll() is None:
        parent = psutil.Process(process.pid)
        for member in (parent, *parent.children(recursive=True)):
            member.send_signal(signal.SIGKILL)
