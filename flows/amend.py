"""The flow behind `remove`, `rename` and `delist`."""

from dataclasses import dataclass

from prefect import flow

from flows.job import Job
from flows.running import recorded
from flows.steps import run_steps
from reports.text.decisions import describe_amendment
from schemas.decisions import Decision
from schemas.errors import VolmillError
from schemas.settings.project import Project
from sources.side_files.decisions import forget_decision, read_amendments, record_decision
from warehouse.queries.results import require_known
from warehouse.writer import Warehouse


@flow(name="amend", persist_result=False)
def amend(decision: Decision, folder: str = ".") -> str:
    """Record a decision about a symbol, and bring prices and results into line with it."""
    job = _Amendment(decision=decision)
    with recorded(folder, decision.decision) as (project, run):
        run_steps(project, run, job)
    return describe_amendment(decision, job.prices, project)


@dataclass(kw_only=True)
class _Amendment(Job):
    decision: Decision
    prices: int = 0  # removed or moved

    def prepare(self, project: Project, warehouse: Warehouse) -> None:
        path, store, run_id = project.decisions_path, warehouse.store, warehouse.update.run.run_id
        known = [*store.symbols()["symbol"], *project.named_symbols]
        if self.decision.decision != "rename":  # an old ticker may have passed to another firm
            known += read_amendments(path).renames
        require_known([self.decision.symbol], known)
        record_decision(path, self.decision)
        try:
            counts = store.amend(read_amendments(path), run_id)
        except VolmillError:
            forget_decision(path, self.decision)
            raise
        self.prices = counts.removed + counts.moved
        warehouse.draft.changed = True  # so that `undo` finds it
