"""The warehouse as a run holds it: the price store and the next snapshot, behind the lock."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import polars as pl

from schemas.decisions import Decision
from schemas.run import Run
from schemas.tables.bookkeeping import Coverage
from schemas.tables.catalog import table_named
from schemas.tables.prices import PriceRevisions, RejectedPrices
from schemas.tables.runs import Runs
from warehouse import unpublished_runs
from warehouse.damage import Faults, relink, whole_tables
from warehouse.layout import FORMAT_VERSION, PRICE_STORE, create_layout, record_format
from warehouse.lock import write_lock
from warehouse.repair import drop_missing_parts, rebuild_store, remake, set_damage_aside
from warehouse.restatement.withheld import UNDONE
from warehouse.snapshots import folders
from warehouse.snapshots.draft import Draft
from warehouse.snapshots.manifest import declarations_digest
from warehouse.snapshots.migration import migrate
from warehouse.snapshots.update import Update
from warehouse.snapshots.views import ensure_views
from warehouse.store.price_store import PriceStore
from warehouse.undo import record_step


class Warehouse:
    """Valid while the lock is held."""

    def __init__(self, store: PriceStore, update: Update, repaired: Faults) -> None:
        self.store, self.update, self.draft = store, update, update.draft
        self.repaired = repaired
        self._state, self._coverage = self.draft.manifest.state(), self.draft.read(Coverage)
        if self._state.store_run and not store.knows_run(self._state.store_run):
            self._state.store_run = store.last_run()
        self._files, self._rejections = self._other_files(), self._own_rejections()

    def stage_prices(self) -> None:
        """Bring the published copies of the store's tables up to date."""
        draft, stored = self.draft, self.store.partitions()
        wanted = {}
        for name, tokens in stored.items():
            published = draft.manifest.exported.get(name, {})
            wanted[name] = [part for part, token in tokens.items() if published.get(part) != token]
            table = table_named(name)
            if table is not PriceRevisions:
                for gone in {p.partition for p in draft.manifest.parts.get(name, []) if p.rows}:
                    if gone not in tokens:
                        draft.replace_partition(table, gone, table.no_rows())
        for table, partition, rows in self.store.export_partitions(wanted):
            if table is PriceRevisions:  # a store from a backup must not shorten the record
                lacking = draft.read(table).join(rows, rows.columns, "anti", nulls_equal=True)
                rows = pl.concat([lacking, rows], how="diagonal")
            draft.replace_partition(table, partition, rows)
        draft.changed |= (stored, self.store.last_run()) != (
            draft.manifest.exported,
            draft.manifest.store_run,
        )
        draft.manifest.exported, draft.manifest.store_run = stored, self.store.last_run()

    def allow_undo(self, run: Run, decision: Decision | None) -> None:
        """Keep what `undo` needs to take this commit back."""
        if decision or not self._only_lists_undone_rows():
            record_step(self.draft, run.run_id, self._state, self._coverage, decision)

    def commit(self, run: Run, keep_hours: float) -> None:
        """Publish the draft, with this run and those that published nothing since the last."""
        _commit(self.draft, run)
        folders.prune(self.draft.data, keep_hours)

    def _only_lists_undone_rows(self) -> bool:
        """As the run after an `undo` may. The next `undo` must reach past it."""
        self.draft.flush()
        manifest, before = self.draft.manifest, self._state
        return (
            (manifest.due, manifest.models) == (before.due, before.models)
            and self._other_files() == self._files
            and self._own_rejections().collect().equals(self._rejections.collect())
        )

    def _other_files(self) -> set[str]:
        """The files that hold rows, of all tables but `rejected_prices`."""
        parts = self.draft.manifest.parts
        others = parts.keys() - {RejectedPrices.__table__}
        return {part.name for name in others for part in parts[name] if part.rows}

    def _own_rejections(self) -> pl.LazyFrame:
        return self.draft.scan(RejectedPrices).filter(pl.col("reason") != UNDONE)


def publish_record(data: Path, run: Run) -> None:
    """Put a run that ended badly into `runs` now, in a snapshot that changes nothing else.

    Raises BlockingIOError if another run has the warehouse. The next commit then takes it in.
    """

    def give_way() -> None:
        raise BlockingIOError

    with write_lock(data, give_way):
        draft = Draft(data)
        if draft.snapshot and draft.manifest.declarations == declarations_digest():
            with whole_tables(draft.snapshot, draft.manifest):
                row = draft.read(Runs).filter(run_id=run.run_id)
                if row["status", "message"].rows() != [(run.status, run.message)]:
                    _commit(draft, run)
                    folders.prune(data, math.inf)  # by number: the settings may be unreadable


def _commit(draft: Draft, run: Run) -> None:
    noted = unpublished_runs.entries(draft.data)
    rows = [entry.model_dump() for entry in (*noted.values(), run)]
    runs = pl.concat([draft.read(Runs), pl.DataFrame(rows, schema=Runs.polars_schema())])
    draft.replace(Runs, runs.unique("run_id", keep="last"))
    draft.commit()
    for path in noted:
        path.unlink(missing_ok=True)


@contextmanager
def open_warehouse(
    data: Path, run: Run, on_wait: Callable[[], None], repair: bool = False
) -> Iterator[Warehouse]:
    """Take the lock, and finish off whatever an earlier run left half done."""
    create_layout(data)
    with write_lock(data, on_wait), ExitStack() as stack:
        stack.callback(folders.clear_staging, data)  # frees a full disk at once
        repaired = set_damage_aside(data) if repair else {}
        draft = Draft(data)
        record_format(data)
        lost = drop_missing_parts(draft) if repair else []
        had_coverage = Coverage.__table__ in draft.manifest.parts
        if draft.snapshot:
            relink(data, draft.snapshot, draft.manifest)
            # A migration would record the checksum of a damaged file as the right one.
            thorough = draft.manifest.format < FORMAT_VERSION
            stack.enter_context(whole_tables(draft.snapshot, draft.manifest, thorough))
            if not lost:
                ensure_views(draft.snapshot, draft.manifest)
            if migrate(draft):
                draft = Draft(data)
            if not (data / PRICE_STORE).exists():
                rebuild_store(draft)
        update = Update(draft, run)
        remake(update, lost, had_coverage)
        yield Warehouse(stack.enter_context(PriceStore(data / PRICE_STORE)), update, repaired)
