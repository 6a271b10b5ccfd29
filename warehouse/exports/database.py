"""Exports to PostgreSQL and SQLite, in one transaction, through ADBC."""

from collections.abc import Sequence
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import quote

import polars as pl
import polars.selectors as cs

from schemas.errors import RunFailedError, VolmillError
from schemas.tables.base import sql_type
from warehouse.exports.tables import PublishedTable

SQLITE, POSTGRESQL = "sqlite:///", ("postgresql://", "postgres://")
SECONDS_TO_WAIT = 30  # for a connection, and for a lock

# The tables that volmill fills, and so may empty, with the version of each.
_REGISTER = "volmill_exports"
_POSTGRESQL_TYPES = {"DOUBLE": "DOUBLE PRECISION", "VARCHAR": "TEXT"}
# SQLite has no dates, and under any other type it would turn the symbol 0700 into 700.
_SQLITE_TYPES = {"DOUBLE": "REAL", "VARCHAR": "TEXT", "DATE": "TEXT", "TIMESTAMPTZ": "TEXT"}


def export_database(address: str, folder: Path, tables: Sequence[PublishedTable]) -> bool:
    """Replace the rows of the tables that are out of date. Views, grants and indexes stay."""
    is_sqlite = address.startswith(SQLITE)
    try:
        driver = import_module(f"adbc_driver_{'sqlite' if is_sqlite else 'postgresql'}.dbapi")
    except ModuleNotFoundError:
        raise VolmillError('It needs a driver: pip install "volmill[database]".') from None
    if is_sqlite:
        path = folder / Path(address.removeprefix(SQLITE)).expanduser()
        path.parent.mkdir(parents=True, exist_ok=True)
        address = f"file:{quote(str(path))}"
    elif "connect_timeout=" not in address:
        address += f"{'&' if '?' in address else '?'}connect_timeout={SECONDS_TO_WAIT}"
    try:
        # The driver's own transaction would ask for SQLite's write lock too late to wait for it.
        with driver.connect(address, autocommit=True) as connection, connection.cursor() as cursor:
            return _Transaction(cursor, is_sqlite).replace(tables)  # closing rolls a failure back
    except driver.Error as error:
        raise RunFailedError(" ".join(str(error).split())) from None


class _Transaction:
    def __init__(self, cursor: Any, is_sqlite: bool) -> None:
        self.cursor, self.is_sqlite = cursor, is_sqlite
        wait = "PRAGMA busy_timeout" if is_sqlite else "SET lock_timeout"
        self._query(f"{wait} = {SECONDS_TO_WAIT * 1000}")
        self._query("BEGIN IMMEDIATE" if is_sqlite else "BEGIN")

    def replace(self, tables: Sequence[PublishedTable]) -> bool:
        if not self._columns(_REGISTER):
            columns = "table_name TEXT PRIMARY KEY, version TEXT, exported_at TEXT"
            self._query(f"CREATE TABLE {_REGISTER} ({columns})")
        versions = dict(self._query(f"SELECT table_name, version FROM {_REGISTER}"))
        due = [t for t in tables if versions.get(t.name) != t.version or not self._columns(t.name)]
        for table in due:
            self._prepare(table, ours=table.name in versions)
            self._fill(table)
        self._query("COMMIT")
        return bool(due)

    def _prepare(self, table: PublishedTable, ours: bool) -> None:
        """Leave an empty table with every declared column."""
        types = _SQLITE_TYPES if self.is_sqlite else _POSTGRESQL_TYPES
        columns = {
            name: f'"{name}" {types.get(sql_type(dtype), sql_type(dtype))}'
            for name, dtype in table.declaration.polars_schema().items()
        }
        if not (present := self._columns(table.name)):
            self._query(f'CREATE TABLE "{table.name}" ({", ".join(columns.values())})')
            return
        if not ours and self._query(f'SELECT 1 FROM "{table.name}" LIMIT 1'):
            raise VolmillError(
                f'Its table "{table.name}" has rows that volmill did not write. '
                "Rename or empty that table, or export to another database or schema."
            )
        for name, definition in columns.items():
            if name not in present:
                self._query(f'ALTER TABLE "{table.name}" ADD COLUMN {definition}')
        # TRUNCATE would block readers, or show them an empty table.
        self._query(f'DELETE FROM "{table.name}"')

    def _fill(self, table: PublishedTable) -> None:
        for frame in table.frames(ordered=False):
            if self.is_sqlite:
                frame = frame.with_columns(cs.temporal().dt.to_string())
            if frame.height:
                rows = frame.to_arrow(compat_level=pl.CompatLevel.oldest())
                self.cursor.adbc_ingest(table.name, rows, mode="append")
        now = datetime.now(UTC).isoformat(timespec="seconds")
        self._query(f"DELETE FROM {_REGISTER} WHERE table_name = '{table.name}'")
        self._query(f"INSERT INTO {_REGISTER} VALUES ('{table.name}', '{table.version}', '{now}')")

    def _columns(self, name: str) -> set[str]:
        """None, if there is no such table."""
        query = (
            f"SELECT name FROM pragma_table_info('{name}')"
            if self.is_sqlite
            else "SELECT column_name::text FROM information_schema.columns "
            f"WHERE table_schema = current_schema() AND table_name = '{name}'"
        )
        return {column for (column,) in self._query(query)}

    def _query(self, statement: str) -> list[Any]:
        """Only declared names reach a statement's text; users' text travels as Arrow data."""
        self.cursor.execute(statement)
        return list(self.cursor.fetchall())
