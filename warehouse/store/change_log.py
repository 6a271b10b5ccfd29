"""What one transaction changed, for those who publish and refit."""

from uuid import uuid4

import polars as pl

from warehouse.store.database import Database
from warehouse.store.export import RECENT, WHOLE, partition_of


def current_version(database: Database) -> int:
    """The number of transactions that changed anything."""
    return int(database.query("SELECT coalesce(max(version), 0) FROM partitions").item())


class ChangeLog:
    """Collects changes, and records them under one new version."""

    def __init__(self, database: Database, run_id: str) -> None:
        self.database, self._run_id = database, run_id
        self.run_number: int = database.query(
            "SELECT coalesce(max(run_number) FILTER (run_id = $id), count(*)) FROM runs", id=run_id
        ).item()
        self._partitions: set[tuple[str, str]] = set()
        self._returns: list[pl.DataFrame] = []

    def table_changed(self, table: str) -> None:
        """Note a change to a table that has no partitions."""
        self._partitions.add((table, WHOLE))

    def prices_changed(self, rows: pl.DataFrame) -> None:
        """Note a change to rows with these values of `symbol_id` and `recent`."""
        part = pl.when("recent").then(pl.lit(RECENT)).otherwise(partition_of(pl.col("symbol_id")))
        parts = rows.select("symbol_id", "recent").unique().select(part.unique()).to_series()
        self._partitions.update(("prices", part) for part in parts)

    def returns_changed(self, rows: pl.DataFrame) -> None:
        """Note that each row's `symbol` may have other returns from its `date` on."""
        if rows.height:
            self._returns.append(rows.select("symbol", first_date="date"))
            self.table_changed("changes")

    def write(self) -> None:
        """Record what was noted, if anything."""
        if not self._partitions:
            return
        database = self.database
        version = current_version(database) + 1
        run = pl.DataFrame({"run_number": self.run_number, "run_id": self._run_id})
        database.upsert("runs", run, "run_number")
        parts = pl.DataFrame(sorted(self._partitions), ["table_name", "part"], orient="row")
        parts = parts.with_columns(version=version, token=pl.lit(uuid4().hex))
        database.upsert("partitions", parts, "table_name", "part")
        if self._returns:
            earliest = pl.concat(self._returns).group_by("symbol").agg(pl.min("first_date"))
            database.insert("changes", earliest.with_columns(version=version))
