"""Prices from a SQL query on PostgreSQL or SQLite, through ADBC."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import date
from importlib import import_module
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa

from schemas.delivery import Delivery
from schemas.errors import VolmillError
from schemas.settings.secrets import expanded, masked, secrets_in
from schemas.settings.source import Source
from sources.files.reader import read_frame
from sources.live.feed import TransientError

SQLITE = "sqlite:///"
CONNECT_SECONDS = 30
SQLITE_BATCH_ROWS = 500_000
_DATE_FIELD = re.compile(r"('?)\{(start|end)\}\1")
_TRANSIENT = re.compile(
    r"connection refused|timeout|timed out|could not translate|starting up|shutting down|"
    r"too many (clients|connections)|closed the connection|terminating connection|recovery|"
    r"no route|unreachable|deadlock|database is locked|is the server running",
    re.IGNORECASE,
)


class SqlQuery:
    """One query, run on a connection that cannot write."""

    def __init__(self, source: Source, base: Path) -> None:
        assert source.database
        assert source.query
        self._query = source.query.strip().rstrip(";")
        # Numbers that come as text were printed by the database, not by a person.
        self._layout = source.model_copy(update={"decimal": source.decimal or "."})
        self.secrets = secrets_in(source.database)
        self.takes_start = "{start}" in self._query
        digest = hashlib.sha256(self._query.encode()).hexdigest()[:8]
        self.origins = {f"{masked(source.database)} (query {digest})": source.symbol}
        self._open = ExitStack()

        address = expanded(source.database, in_url=not source.database.startswith(SQLITE))
        self._is_sqlite = address.startswith(SQLITE)
        if self._is_sqlite:
            path = base / Path(address.removeprefix(SQLITE)).expanduser()
            if not path.is_file():
                raise VolmillError(
                    f"{masked(source.database)}: no such file. Write sqlite:///prices.db for one "
                    "in the project, or sqlite:////srv/prices.db for a full path."
                )
            self._address = f"{path.as_uri()}?mode=ro"
        elif address.startswith(("postgresql://", "postgres://")):
            self._address = _with_timeout(address)
        else:
            raise VolmillError("database must start with postgresql:// or sqlite:///.")
        try:
            kind = "sqlite" if self._is_sqlite else "postgresql"
            self._driver = import_module(f"adbc_driver_{kind}.dbapi")
        except ModuleNotFoundError:
            raise VolmillError(
                'A database source needs its driver: pip install "volmill[database]".'
            ) from None

    def fetch(self, origin: str, start: date, end: date) -> Delivery:
        """The query's rows, as they stream in."""
        days = {"start": start, "end": end}
        query = _DATE_FIELD.sub(lambda match: f"'{days[match[2]]}'", self._query)
        return Delivery(self._chunks(origin, query))

    def close(self) -> None:
        """Close the connection."""
        self._open.close()

    def _chunks(self, origin: str, query: str) -> Iterator[pl.DataFrame]:
        self.close()
        try:
            connection = self._open.enter_context(self._driver.connect(self._address))
            cursor = self._open.enter_context(connection.cursor())
            for frame in (_sqlite if self._is_sqlite else _postgresql)(cursor, query):
                delivery = read_frame(frame, origin, self._layout)
                if delivery.guessed_symbols:
                    raise VolmillError(
                        f'{origin}: select a symbol column, or set symbol = "..." for this source.'
                    )
                yield from delivery.chunks
        except (self._driver.Error, pa.ArrowException, OSError) as error:
            cause = " ".join(str(error).split())
            if _TRANSIENT.search(cause):
                raise TransientError(f"{origin}: the database is not available: {cause}") from None
            raise VolmillError(f"{origin}: {cause} Check database and query.") from None


def _with_timeout(address: str) -> str:
    if "connect_timeout=" in address:
        return address
    return f"{address}{'&' if '?' in address else '?'}connect_timeout={CONNECT_SECONDS}"


def _postgresql(cursor: Any, query: str) -> Iterator[pl.DataFrame]:
    cursor.executescript("SET TRANSACTION READ ONLY")
    cursor.execute("SELECT current_setting('TimeZone')")
    (zone,) = cursor.fetchone()
    # The line break ends a comment on the query's last line, before the driver wraps it.
    cursor.execute(f"{query}\n")
    for batch in cursor.fetch_record_batch():
        # NUMERIC comes as an extension type over text.
        types = [(f.name, getattr(f.type, "storage_type", f.type)) for f in batch.schema]
        plain = pl.DataFrame(batch.cast(pa.schema(types)))
        # An instant's date is the one that the server itself would give it.
        instants = pl.selectors.datetime(time_zone="*")
        yield plain.with_columns(instants.dt.convert_time_zone(zone).dt.replace_time_zone(None))


def _sqlite(cursor: Any, query: str) -> Iterator[pl.DataFrame]:
    """Every cell as text.

    SQLite's cells each have a type of their own. The driver fails on a column that changes type,
    or rounds its numbers to seven digits.
    """
    cursor.execute(f"SELECT * FROM ({query}\n) LIMIT 0")
    names = ['"' + column[0].replace('"', '""') + '"' for column in cursor.description]
    cells = ", ".join(
        f"iif(typeof({name}) = 'real', quote({name}), ifnull(CAST({name} AS TEXT), '')) AS {name}"
        for name in names
    )
    cursor.adbc_statement.set_options(**{"adbc.sqlite.query.batch_rows": str(SQLITE_BATCH_ROWS)})
    cursor.execute(f"SELECT {cells} FROM ({query}\n)")
    for batch in cursor.fetch_record_batch():
        if batch.num_rows:
            yield pl.DataFrame(batch).select(pl.all().replace("", None))
