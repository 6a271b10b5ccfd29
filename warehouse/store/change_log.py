"""What one transaction changed, for publishing and for undo."""

from uuid import uuid4

import polars as pl

from warehouse.store.database import Database
from warehouse.store.export import RECENT, WHOLE, partition_of
from warehouse.store.tables import UNDO_RECORDS

UNDOABLE_RUNS = 20


class ChangeLog:
    """Notes which partitions a run changes, and keeps the rows that it replaces."""

    def __init__(self, database: Database, run_id: str | None) -> None:
        """Changes under no `run_id` cannot be undone."""
        self.database, self._run_id = database, run_id
        newest, count = database.query("SELECT max_by(run_id, run_number), count(*) FROM runs").row(
            0
        )
        self._is_new_run = run_id is not None and run_id != newest
        self.run_number: int | None = None if run_id is None else count - (run_id == newest)
        self.changed = False  # something that results depend on, but no published table
        self._partitions: set[tuple[str, str]] = set()

    def keep(self, table: str, rows: pl.DataFrame, key: str | None = None) -> None:
        """Copy rows that are about to change, for undo; with a `key`, only once in a run."""
        if self.run_number is None or rows.is_empty():
            return
        if key:
            kept = f"SELECT {key} FROM previous_{table} WHERE replaced_by = {self.run_number}"
            rows = rows.join(self.database.query(kept), on=key, how="anti")
        self.database.insert(f"previous_{table}", rows.with_columns(replaced_by=self.run_number))

    def insert(self, table: str, rows: pl.DataFrame) -> None:
        """Add rows as this run's."""
        self.database.insert(table, rows.with_columns(run_number=pl.lit(self.run_number, pl.Int32)))

    def delete(self, table: str, keys: pl.DataFrame) -> None:
        """Delete the rows that have these values, so that undo can put them back."""
        if keys.height:
            same = " AND ".join(f"{table}.{name} = keys.{name}" for name in keys.columns)
            rows = f"FROM {table} WHERE EXISTS (FROM keys WHERE {same})"
            self.keep(table, self.database.query(f"{rows} ORDER BY rowid", keys=keys))
            self.database.run(f"DELETE {rows}", keys=keys)

    def table_changed(self, table: str) -> None:
        """Note a change to a table that has no partitions."""
        self._partitions.add((table, WHOLE))

    def prices_changed(self, rows: pl.DataFrame) -> None:
        """Note a change to rows with these values of `symbol_id` and `recent`."""
        part = pl.when("recent").then(pl.lit(RECENT)).otherwise(partition_of(pl.col("symbol_id")))
        parts = rows.select("symbol_id", "recent").unique().select(part.unique()).to_series()
        self._partitions.update(("prices", part) for part in parts)

    def write(self) -> None:
        """Record what was noted, if anything."""
        if not self._partitions and not self.changed:
            return
        if self._is_new_run:
            self._number_run()
        parts = pl.DataFrame(sorted(self._partitions), ["table_name", "part"], orient="row")
        parts = parts.with_columns(token=pl.lit(uuid4().hex))
        self.database.upsert("partitions", parts, "table_name", "part")

    def _number_run(self) -> None:
        run = self.database.run
        run("INSERT INTO runs VALUES ($number, $id, true)", number=self.run_number, id=self._run_id)
        too_old = f"<= {self.run_number} - {UNDOABLE_RUNS}"
        run(f"UPDATE runs SET undoable = false WHERE undoable AND run_number {too_old}")
        for table, column in UNDO_RECORDS.items():
            run(f"DELETE FROM {table} WHERE {column} {too_old}")
