"""The connection to the store's DuckDB file."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa

from schemas.errors import VolmillError
from warehouse.snapshots.views import OFFLINE
from warehouse.store.tables import TABLES, create_or_migrate

MEMORY_LIMIT = "400MB"
_THREADS = min(os.cpu_count() or 1, 4)  # each needs its share of that memory
_SCAN_MEMORY = "64MB"
STREAMED_ROWS = 100_000


class DamagedStoreError(VolmillError):
    """The store's file, or its write-ahead log, is not as it was written."""

    def __init__(self, path: Path, fault: str) -> None:
        super().__init__(f"{path} {fault}.\nRun `volmill check --repair`.")
        self.fault = fault


class Database:
    """A connection that takes and gives polars frames."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, path: Path) -> None:
        self.connection, self.path = connection, path

    def query(self, sql: str, **values: Any) -> pl.DataFrame:
        """A SELECT's rows. Frames among `values` are tables; the rest are `$name` parameters."""
        with self._bound(values) as params:
            rows: pl.DataFrame = self.connection.sql(sql, params=params).pl()
        return rows

    def run(self, sql: str, **values: Any) -> None:
        """Run a statement, with `values` as in `query`."""
        with self._bound(values) as params:
            self.connection.execute(sql, params)

    def insert(self, table: str, rows: pl.DataFrame) -> None:
        """Append rows; columns that they lack are NULL, and those that the table lacks are left."""
        if rows.height:
            known = rows.select(name for name in rows.columns if name in TABLES[table])
            self.run(f"INSERT INTO {table} BY NAME FROM incoming", incoming=known)

    def upsert(self, table: str, rows: pl.DataFrame, *key: str) -> None:
        """Insert rows in place of those with the same key."""
        if rows.height:
            same = " AND ".join(f"{table}.{name} = keys.{name}" for name in key)
            self.run(f"DELETE FROM {table} USING keys WHERE {same}", keys=rows.select(key))
            self.insert(table, rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the block's changes, or none."""
        self.run("BEGIN")
        try:
            yield
        except BaseException:
            with suppress(duckdb.Error):  # after an I/O error there is nothing left to roll back
                self.connection.execute("ROLLBACK")
            raise
        self.run("COMMIT")

    @contextmanager
    def for_scans(self) -> Iterator[None]:
        """A small cache, since a run reads each batch once, and no thread but the caller's.

        Whenever one of DuckDB's threads falls idle, or its limit changes, it hands all the
        process's free memory back to the kernel, and the next batch has to fault it in again.
        """
        self.run(f"SET memory_limit = '{_SCAN_MEMORY}'; SET threads = 1")
        try:
            yield
        finally:
            self.run(f"SET memory_limit = '{MEMORY_LIMIT}'; SET threads = {_THREADS}")

    @contextmanager
    def reader(self) -> Iterator["Database"]:
        """A connection for this thread alone."""
        with self.connection.cursor() as cursor:
            yield Database(cursor, self.path)

    @contextmanager
    def _bound(self, values: dict[str, Any]) -> Iterator[dict[str, Any] | None]:
        frames = {name: value for name, value in values.items() if isinstance(value, pl.DataFrame)}
        with storage_errors(self.path):
            for name, frame in frames.items():
                self.connection.register(name, _for_duckdb(frame))
            try:
                yield {name: value for name, value in values.items() if name not in frames} or None
            finally:
                with suppress(duckdb.Error):  # must not hide why the statement failed
                    for name in frames:
                        self.connection.unregister(name)


def _for_duckdb(frame: pl.DataFrame) -> pa.Table | pa.RecordBatchReader:
    """A transaction keeps all that was registered in it, so many rows come as a one-off stream."""
    table = frame.to_arrow()
    if frame.height < STREAMED_ROWS:
        return table
    batches = table.to_batches()[::-1]
    return pa.RecordBatchReader.from_batches(
        table.schema, (batches.pop() for _ in range(len(batches)))
    )


@contextmanager
def storage_errors(path: Path) -> Iterator[None]:
    """Raise DuckDB's failures to read and write as what they are."""
    try:
        yield
    except duckdb.Error as error:
        for code, words in _STORAGE_FAULTS.items():
            if words in str(error):
                raise OSError(code, str(error)) from error
        for words, fault in _DAMAGE.items():
            if words in str(error):
                raise DamagedStoreError(path, fault) from error
        raise


_DAMAGE = {
    "WAL": "has a corrupt write-ahead log (.wal)",
    "Could not read enough bytes": "is cut short",
    "not a valid DuckDB database": "is not a DuckDB file",
    "Corrupt database": "is corrupt",
    "Serialization Error": "is corrupt",
}
_STORAGE_FAULTS = {
    errno.ENOSPC: "No space left",
    errno.EDQUOT: "quota exceeded",
    errno.EFBIG: "File too large",
    errno.EACCES: "Permission denied",
    errno.EROFS: "Read-only file system",
    errno.EIO: "Input/output error",
}


def connect(path: Path, *, read_only: bool = False) -> Database:
    """Connect to the file, which is made only if no trace of it is there."""
    if path.exists() and not path.stat().st_size:
        raise DamagedStoreError(path, "is empty")
    if not path.exists() and path.with_name(f"{path.name}.wal").exists():
        raise DamagedStoreError(path, "is missing, though its write-ahead log (.wal) is there")
    config: dict[str, Any] = OFFLINE | {
        "memory_limit": MEMORY_LIMIT,
        "threads": _THREADS,
        "python_enable_replacements": False,
    }
    try:
        with storage_errors(path):
            database = Database(duckdb.connect(path, read_only, config), path)
    except duckdb.Error as error:
        if "lock" not in str(error).split() and not isinstance(error, duckdb.ConnectionException):
            raise DamagedStoreError(path, f"cannot be read ({error})") from error
        raise VolmillError(
            f"{path} cannot be opened: {error}\nClose any program that has it open (queries belong "
            "on `volmill sql`)."
        ) from None
    database.run("SET enable_progress_bar = false")
    # DuckDB would notice only when it came to read the missing blocks.
    used = database.query("SELECT used_blocks * block_size FROM pragma_database_size()").item()
    if path.stat().st_size < used:
        database.run("PRAGMA disable_checkpoint_on_shutdown")
        database.connection.close()
        raise DamagedStoreError(path, "is cut short")
    return database


def open_database(path: Path) -> Database:
    """Connect, and create or migrate the tables."""
    database = connect(path)
    with database.transaction(), storage_errors(path):
        create_or_migrate(database.connection)
    return database
