"""What sets one flow apart from the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from schemas.decisions import Amendments, Decision
from schemas.errors import VolmillError
from schemas.run import Run
from schemas.settings.model import Model
from schemas.settings.project import Project
from tasks.artifact import leave_summary
from tasks.plan import plan_due
from volatility.batches.planning import Batch
from warehouse.writer import Warehouse


@dataclass(kw_only=True)
class Job:
    """A flow's own part in each step. By default it restates what it finds outdated."""

    restates: ClassVar[bool] = True
    repairs: ClassVar[bool] = False
    undoable: ClassVar[bool] = True

    recompute: bool = False
    # Commit, and let other runs in, after this many batches for each worker. 0: commit once.
    batches_per_worker: int = 0
    decision: Decision | None = None  # the one that it records

    def prepare(self, project: Project, warehouse: Warehouse) -> None:
        """Make the change that the command is for."""

    def ingest(
        self, project: Project, warehouse: Warehouse, amendments: Amendments
    ) -> Sequence[VolmillError]:
        """Store new prices, and return the errors of the sources that failed."""
        return []

    def models(self, project: Project) -> Sequence[Model]:
        """The configured models that it is asked to run."""
        return []

    def plan(self, warehouse: Warehouse, models: Sequence[Model]) -> list[Batch]:
        """The dates to compute."""
        return plan_due(warehouse)

    def check(
        self, project: Project, warehouse: Warehouse, amendments: Amendments
    ) -> Sequence[VolmillError]:
        """What fails the run although its results are published."""
        return []

    def summarise(self, project: Project, run: Run) -> None:
        """Leave the run's summary in the UI."""
        leave_summary(project, run)
