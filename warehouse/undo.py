"""Taking runs back: their prices, dates and settings. The forecasts then follow from those."""

import polars as pl

from schemas.decisions import Decision
from schemas.errors import VolmillError
from schemas.tables.bookkeeping import EarlierCoverage
from warehouse.snapshots.coverage import reset_coverage
from warehouse.snapshots.draft import Draft
from warehouse.snapshots.manifest import State, UndoStep
from warehouse.store.price_store import PriceStore

UNDO_STEPS = 12


def record_step(
    draft: Draft, run_id: str, before: State, coverage: pl.DataFrame, decision: Decision | None
) -> None:
    """Keep what a run began with. A backfill's pieces are one step, unless a run came between."""
    steps = draft.manifest.undo
    if steps and steps[-1].run_id == run_id:
        return
    step = UndoStep(number=draft.manifest.sequence, run_id=run_id, before=before, decision=decision)
    steps.append(step)
    draft.append(EarlierCoverage, coverage.with_columns(step=pl.lit(step.number, pl.Int64)))
    while len(steps) > UNDO_STEPS:
        _forget(draft, steps.pop(0))


def last_step(draft: Draft, store: PriceStore) -> UndoStep:
    """The newest run that changed anything."""
    manifest, stored = draft.manifest, store.last_run()
    # A run that was killed after storing its prices is in no snapshot. After a killed undo, the
    # store is one step back already.
    known = {None, manifest.store_run, *(step.before.store_run for step in manifest.undo[-1:])}
    if stored not in known:
        return UndoStep(number=-1, run_id=str(stored), before=manifest.state())
    if not manifest.undo:
        raise VolmillError(f"No run is left to take back; at most the last {UNDO_STEPS} can be.")
    return manifest.undo[-1]


def undo_step(draft: Draft, step: UndoStep) -> None:
    """Put back all that the snapshot held before a run, but for its results."""
    manifest = draft.manifest
    if step in manifest.undo:
        manifest.undo.remove(step)
        reset_coverage(draft, draft.read(EarlierCoverage).filter(step=step.number))
        _forget(draft, step)
    # A model that the run brought in stays defined, so that its rows are found and withdrawn.
    manifest.due, manifest.models = step.before.due, manifest.models | step.before.models
    draft.changed = True


def _forget(draft: Draft, step: UndoStep) -> None:
    draft.delete(EarlierCoverage, pl.DataFrame({"step": [step.number]}))
