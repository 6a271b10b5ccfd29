"""Run batches on the workers, a few at a time, so that memory does not grow with their number."""

import time
import traceback
from collections import deque
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import cast
from uuid import UUID

import httpx
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.logging import get_run_logger

from flows.runners import Submitted, Workers
from schemas.errors import RunFailedError, VolmillError
from schemas.run import Run
from sources.read_ahead import read_ahead
from tasks.failures import result_of
from tasks.fit import Staged, describe_errors, load_batch
from tasks.progress import say
from volatility.batches.compute import BatchResult
from volatility.batches.heads import head_thresholds
from volatility.batches.planning import Batch
from volatility.screening import Context
from warehouse.snapshots.definitions import is_defined
from warehouse.snapshots.heads import head_dates
from warehouse.writer import Warehouse

_SECONDS_BETWEEN_REPORTS = 2


class Progress:
    """Counts batches off, in the log and as a progress bar in the UI."""

    def __init__(self, batches: Sequence[Batch]) -> None:
        self.total, self.done = len(batches), 0
        self.bar = cast(UUID, create_progress_artifact(0, description="Batches done"))
        self.began = self.reported = time.monotonic()

    def advance(self, batch: Batch) -> None:
        """Count one batch, and report now and then."""
        self.done += 1
        now = time.monotonic()
        if self.done < self.total and now - self.reported < _SECONDS_BETWEEN_REPORTS:
            return
        self.reported, share = now, self.done / self.total
        left = (now - self.began) * (1 / share - 1)
        say(
            f"{share:4.0%}  batch {self.done:,} of {self.total:,}: {batch.model.name} through "
            f"{batch.spans['last'].max()!s}" + (f", about {left:,.0f} s to go" if left else "")
        )
        with suppress(httpx.HTTPError):  # a server that has gone must not cost the run its work
            update_progress_artifact(self.bar, 100 * share)


@dataclass
class Fitter:
    """Fits batches into a warehouse's draft, and collects what went wrong."""

    run: Run
    workers: Workers
    progress: Progress
    recompute: bool = False
    problems: list[VolmillError] = field(default_factory=list)

    def fit(self, warehouse: Warehouse, context: Context, batches: Sequence[Batch]) -> None:
        """While the workers fit, a thread reads the next batch, and this one writes the last."""
        batches = self._still_defined(warehouse, batches)
        thresholds = head_thresholds(batches, head_dates(warehouse.draft))
        loaded = read_ahead(
            load_batch(warehouse, batch, context, threshold, self.recompute)
            for batch, threshold in zip(batches, thresholds, strict=True)
        )
        running: deque[tuple[Batch, Submitted]] = deque()
        staged = Staged(warehouse)
        with self.run.timing("fit"), warehouse.store.scanning(), closing(loaded):
            for inputs in loaded:
                running.append((inputs.batch, self.workers.submit(inputs)))
                if len(running) > self.workers.count:
                    self._collect(staged, *running.popleft())
            while running:
                self._collect(staged, *running.popleft())
        with self.run.timing("publish"):
            staged.finish()

    def _still_defined(self, warehouse: Warehouse, batches: Sequence[Batch]) -> list[Batch]:
        """Between a backfill's pieces, its model's name may have been given other settings."""
        models = {batch.model for batch in batches}
        changed = {model for model in models if not is_defined(warehouse.draft, model)}
        self.problems += [
            RunFailedError(f'The model "{model.name}" changed during the run. Start it again.')
            for model in changed
        ]
        return [batch for batch in batches if batch.model not in changed]

    def _collect(self, staged: Staged, batch: Batch, future: Submitted) -> None:
        try:
            result = result_of(future.result)
        except Exception as lost:  # the worker itself failed; the other batches still count
            result = BatchResult(errors=dict.fromkeys(batch.spans["symbol"], lost))
        staged.add(batch, result)
        if result.errors:
            error = next(iter(result.errors.values()))
            get_run_logger().error("".join(traceback.format_exception(error)))
            self.problems.append(RunFailedError(describe_errors(batch, result)))
        elif self.run.batches_left:
            self.run.batches_left -= 1
        result.tables.clear()  # Prefect holds on to a task's result until the flow ends
        self.progress.advance(batch)
