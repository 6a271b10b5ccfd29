"""A run's running account of itself, which becomes its row in `runs`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from typing import Literal

from pydantic import BaseModel, Field


def _now() -> datetime:
    return datetime.now(UTC)


class Run(BaseModel):
    """The fields are described in schemas.tables.runs."""

    run_id: str
    flow: str
    status: Literal["completed", "failed", "cancelled", "partial"] = "partial"
    message: str | None = None
    started_at: datetime = Field(default_factory=_now)
    finished_at: datetime = Field(default_factory=_now)
    start_date: date | None = None
    as_of: date | None = None
    files_read: int = 0
    prices_added: int = 0
    prices_revised: int = 0
    rows_rejected: int = 0
    n_fits: int = 0
    n_forecasts: int = 0
    n_superseded: int = 0
    batches_left: int | None = None
    ingest_seconds: float = 0
    fit_seconds: float = 0
    publish_seconds: float = 0
    settings: str = "{}"
    versions: str = "{}"

    @contextmanager
    def timing(self, stage: Literal["ingest", "fit", "publish"]) -> Iterator[None]:
        """Add the block's time to a stage's."""
        began, field = time.perf_counter(), f"{stage}_seconds"
        yield
        setattr(self, field, getattr(self, field) + time.perf_counter() - began)
        self.finished_at = _now()

    def end(self, problem: BaseException | None) -> None:
        """Record the outcome. Ctrl-C, SIGTERM and the UI's Cancel raise what is no `Exception`."""
        if problem is None:
            self.status, self.message = "completed", None
        elif isinstance(problem, Exception):
            self.status, self.message = "failed", str(problem) or type(problem).__name__
        else:
            self.status, self.message = "cancelled", "It was stopped before its end."
        self.finished_at = _now()
