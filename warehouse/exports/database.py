"""Exports to PostgreSQL and SQLite, in one transaction, through ADBC."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import quote

import polars as pl
import polars.selectors as cs

from schemas.errors import RunFailedError, VolmillError
from schemas.settings.project import Project
from schemas.tables.base import sql_type
from warehouse.exports.changes import changes_since
from warehouse.exports.tables import PublishedTable, project_id

SQLITE, POSTGRESQL = "sqlite:///", ("postgresql://", "postgres://")
SECONDS_TO_WAIT = 30  # for a connection, and for a lock

# The tables that volmill fills, with the version of each and the project that may empty it.
_REGISTER = "volmill_exports"
_KEYS = "volmill_removed_keys"
_POSTGRESQL_TYPES = {"DOUBLE": "DOUBLE PRECISION", "VARCHAR": "TEXT"}
# SQLite has no dates, and under any other type it would turn the symbol 0700 into 700.
_SQLITE_TYPES = {"DOUBLE": "REAL", "VARCHAR": "TEXT", "DATE": "TEXT", "TIMESTAMPTZ": "TEXT"}


def export_database(address: str, project: Project, tables: Sequence[PublishedTable]) -> bool:
    """Bring the tables up to date. Views, grants and indexes stay."""
    is_sqlite = address.startswith(SQLITE)
    try:
        driver = import_module(f"adbc_driver_{'sqlite' if is_sqlite else 'postgresql'}.dbapi")
    except ModuleNotFoundError:
        raise VolmillError('It needs a driver: pip install "volmill[database]".') from None
    if is_sqlite:
        path = project.folder / Path(address.removeprefix(SQLITE)).expanduser()
        path.parent.mkdir(parents=True, exist_ok=True)
        address = f"file:{quote(str(path))}"
    elif "connect_timeout=" not in address:
        address += f"{'&' if '?' in address else '?'}connect_timeout={SECONDS_TO_WAIT}"
    try:
        # The driver's own transaction would ask for SQLite's write lock too late to wait for it.
        with driver.connect(address, autocommit=True) as connection, connection.cursor() as cursor:
            # Closing rolls a failure back.
            return _Transaction(cursor, is_sqlite, project_id(project)).update(tables)
    except driver.Error as error:
        raise RunFailedError(" ".join(str(error).split())) from None


class _Transaction:
    def __init__(self, cursor: Any, is_sqlite: bool, owner: str) -> None:
        self.cursor, self.is_sqlite, self.owner = cursor, is_sqlite, owner
        wait = "PRAGMA busy_timeout" if is_sqlite else "SET lock_timeout"
        self._query(f"{wait} = {SECONDS_TO_WAIT * 1000}")
        self._query("BEGIN IMMEDIATE" if is_sqlite else "BEGIN")

    def update(self, tables: Sequence[PublishedTable]) -> bool:
        if not self._columns(_REGISTER):
            columns = "table_name TEXT PRIMARY KEY, version TEXT, exported_at TEXT, project TEXT"
            self._query(f"CREATE TABLE {_REGISTER} ({columns})")
        register = self._query(f"SELECT table_name, version, project FROM {_REGISTER}")
        versions = {name: version for name, version, owner in register if owner == self.owner}
        due = [t for t in tables if versions.get(t.name) != t.version or self._is_lost(t)]
        for table in due:
            had_columns = self._prepare(table, ours=table.name in versions)
            changes = changes_since(table, versions.get(table.name, "")) if had_columns else None
            if changes:
                self._delete(table, changes.removed())
                self._insert(table.name, changes.added())
            # A count that is off shows that somebody else has added or deleted rows.
            if not changes or self._count(table) != table.count():
                # TRUNCATE would block readers, or show them an empty table.
                self._query(f'DELETE FROM "{table.name}"')
                self._insert(table.name, table.frames(ordered=False))
            self._register(table)
        self._query("COMMIT")
        return bool(due)

    def _is_lost(self, table: PublishedTable) -> bool:
        """Whether somebody has dropped or emptied it."""
        return not self._columns(table.name) or (not self._has_rows(table) and table.count() > 0)

    def _has_rows(self, table: PublishedTable) -> bool:
        return bool(self._query(f'SELECT 1 FROM "{table.name}" LIMIT 1'))

    def _count(self, table: PublishedTable) -> int:
        return int(self._query(f'SELECT count(*) FROM "{table.name}"')[0][0])

    def _prepare(self, table: PublishedTable, ours: bool) -> bool:
        """Leave a table with every declared column. Returns whether it was there with them all."""
        types = _SQLITE_TYPES if self.is_sqlite else _POSTGRESQL_TYPES
        columns = {
            name: f'"{name}" {types.get(sql_type(dtype), sql_type(dtype))}'
            for name, dtype in table.declaration.polars_schema().items()
        }
        if not (present := self._columns(table.name)):
            self._query(f'CREATE TABLE "{table.name}" ({", ".join(columns.values())})')
            return False
        if not ours and self._has_rows(table):
            raise VolmillError(
                f'Its table "{table.name}" has rows that volmill did not write for this project. '
                "Rename or empty that table, or export to another database or schema."
            )
        for name, definition in columns.items():
            if name not in present:
                self._query(f'ALTER TABLE "{table.name}" ADD COLUMN {definition}')
        return columns.keys() <= present

    def _delete(self, table: PublishedTable, frames: Iterable[pl.DataFrame]) -> None:
        """One statement for all rows, since the table may have no index."""
        key = table.declaration.__key__
        listed = ", ".join(f'"{name}"' for name in key)
        self._query(
            f'CREATE TEMPORARY TABLE {_KEYS} AS SELECT {listed} FROM "{table.name}" LIMIT 0'
        )
        if self._insert(_KEYS, (frame.select(key) for frame in frames), temporary=True):
            self._query(f'DELETE FROM "{table.name}" WHERE ({listed}) IN (SELECT * FROM {_KEYS})')
        self._query(f"DROP TABLE {_KEYS}")

    def _insert(self, name: str, frames: Iterable[pl.DataFrame], temporary: bool = False) -> int:
        """Returns the number of rows."""
        count = 0
        for frame in filter(len, frames):
            if self.is_sqlite:
                frame = frame.with_columns(cs.temporal().dt.to_string())
            else:  # its text cannot hold a NUL, as a rejected row's may
                frame = frame.with_columns(cs.string().str.replace_all("\0", "\ufffd"))
            rows = frame.to_arrow(compat_level=pl.CompatLevel.oldest())
            self.cursor.adbc_ingest(name, rows, mode="append", temporary=temporary)
            count += frame.height
        return count

    def _register(self, table: PublishedTable) -> None:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        self._query(f"DELETE FROM {_REGISTER} WHERE table_name = '{table.name}'")
        entry = (table.name, table.version, now, self.owner)
        self._query(f"INSERT INTO {_REGISTER} VALUES {entry}")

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
