"""Batches on a Dask cluster. Every wait is bounded, since a waiting run holds the warehouse."""

import pickle
import time
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import dask.config
from prefect_dask.task_runners import DaskTaskRunner

from flows import remote
from schemas.errors import RunFailedError, VolmillError
from volatility.batches.compute import BatchInputs

SECONDS_TO_ANSWER = 10
SECONDS_WITHOUT_WORKERS = 60
SECONDS_PER_BATCH = 900  # a batch is seconds of work, but the cluster may be busy with others'


class ClusterRunner(DaskTaskRunner):
    """Sends a batch's bare inputs, so workers need neither Prefect, its API nor its password.

    That API is often on this machine's loopback, where they could not reach it.
    """

    client: Any  # Dask's, which connects on first use and has no annotations

    def __init__(self, address: str) -> None:
        super().__init__(address=address, client_kwargs={"timeout": SECONDS_TO_ANSWER})
        self.versions = remote.versions()
        self.lost: RunFailedError | None = None

    def connect(self) -> int:
        """Wait for a worker, check what the workers have installed, and count their threads."""
        try:
            client = self.client
        except (OSError, ValueError) as error:
            kind = RunFailedError if isinstance(error, OSError) else VolmillError
            raise kind(
                f"The Dask scheduler at {self.address} cannot be reached ({error}). "
                "Start it, or mend dask_scheduler in volmill.toml."
            ) from None
        threads = self.wait_for_threads()
        try:
            client.run(remote.check_versions, self.versions, callback_timeout=60)
        except ImportError as error:
            raise VolmillError(
                f"The Dask cluster at {self.address} cannot run this volmill: {error}. "
                "Give the scheduler and every worker the same environment as this machine."
            ) from None
        except OSError:  # a worker died meanwhile; each batch makes the same check
            pass
        return threads

    def wait_for_threads(self) -> int:
        """The cluster's threads, as soon as it has any."""
        deadline = time.monotonic() + SECONDS_WITHOUT_WORKERS
        while time.monotonic() < deadline:
            try:
                threads = self.client.nthreads(callback_timeout=SECONDS_WITHOUT_WORKERS)
            except (OSError, AttributeError, CancelledError):  # a closed client has no scheduler
                raise self.give_up("stopped answering") from None
            if threads:
                return int(sum(threads.values()))
            time.sleep(0.5)
        raise self.give_up(f"has had no worker for {SECONDS_WITHOUT_WORKERS} s")

    def give_up(self, cause: str) -> RunFailedError:
        """Fail every batch from now on, at once."""
        self.lost = RunFailedError(
            f"The Dask cluster at {self.address} {cause}. Mend it and run again."
        )
        return self.lost

    def send(self, inputs: BatchInputs) -> "_Future":
        """Send one batch. The scheduler keeps it, and gives it out again if its worker dies."""
        if not self.lost and self.client.status != "running":
            self.give_up("stopped answering")
        if self.lost:
            return _Future(self, None)
        pickled, key = pickle.dumps(inputs), f"fit_batch-{uuid4().hex}"
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 GB"}):
            sent = self.client.submit(remote.compute, pickled, self.versions, key=key)
        return _Future(self, sent)


@dataclass
class _Future:
    runner: ClusterRunner
    sent: Any

    def result(self) -> Any:
        deadline = time.monotonic() + SECONDS_PER_BATCH
        while not self.runner.lost:
            try:
                return self.sent.result(timeout=2)
            except CancelledError:
                self.runner.give_up("stopped answering")
            except TimeoutError:
                self.runner.wait_for_threads()
                if time.monotonic() > deadline:
                    self.runner.give_up(f"has left a batch undone for {SECONDS_PER_BATCH} s")
        raise self.runner.lost
