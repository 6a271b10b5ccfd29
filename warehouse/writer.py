"""The warehouse as a run holds it: the price store and the next snapshot, behind the lock."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from schemas.run import Run
from schemas.tables.catalog import table_named
from schemas.tables.runs import Runs
from warehouse import unpublished_runs
from warehouse.layout import PRICE_STORE, create_layout, record_format
from warehouse.lock import write_lock
from warehouse.snapshots import folders
from warehouse.snapshots.draft import Draft
from warehouse.snapshots.migration import migrate
from warehouse.store.price_store import PriceStore


@dataclass(frozen=True)
class Warehouse:
    """Valid while the lock is held."""

    store: PriceStore
    draft: Draft

    def stage_prices(self) -> None:
        """Bring the published copies of the store's tables up to date."""
        manifest = self.draft.manifest
        if self.store.version() == manifest.price_version:
            return
        exported = self.store.export(manifest.price_version, self.draft.staging)
        if manifest.price_version == 0:
            for name in {file.table for file in exported}:
                self.draft.clear(table_named(name))
        for file in exported:
            self.draft.adopt(table_named(file.table), file.partition, file.path)
        manifest.price_version = self.store.version()
        self.draft.changed = True

    def commit(self, run: Run, keep_hours: float) -> None:
        """Publish the draft, with this run and those that published nothing since the last."""
        data = self.draft.data
        noted = unpublished_runs.entries(data)
        rows = [entry.model_dump() for entry in (*noted.values(), run)]
        runs = pl.concat([self.draft.read(Runs), pl.DataFrame(rows, schema=Runs.polars_schema())])
        self.draft.replace(Runs, runs.unique("run_id", keep="last"))
        self.draft.commit()
        for path in noted:
            path.unlink(missing_ok=True)
        self.store.forget_changes(self.draft.manifest.price_version)
        folders.prune(data, keep_hours)


@contextmanager
def open_warehouse(data: Path, on_wait: Callable[[], None]) -> Iterator[Warehouse]:
    """Take the lock, and finish off whatever an earlier run left half done."""
    create_layout(data)
    with write_lock(data, on_wait):
        record_format(data)
        draft = Draft(data)
        try:
            if migrate(draft):
                draft = Draft(data)
            with PriceStore(data / PRICE_STORE) as store:
                if store.version() < draft.manifest.price_version:  # restored from an older copy
                    draft.manifest.price_version = 0
                yield Warehouse(store, draft)
        finally:
            with suppress(OSError):  # frees a full disk at once; the next run would do it too
                folders.recover(data)
