"""Prices from a SQL query on PostgreSQL or SQLite, through ADBC."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import date
from importlib import import_module
from itertools import chain, islice
from pathlib import Path

import polars as pl
import pyarrow as pa

from schemas.delivery import Delivery
from schemas.errors import VolmillError
from schemas.settings.secrets import expanded, masked, secrets_in, with_encoded_login
from schemas.settings.source import Source
from sources.files.reader import read_frame
from sources.live.feed import Reply
from sources.live.retries import Requests, TransientError
from sources.live.sql import postgresql_batches, sqlite_batches, with_dates

SQLITE = "sqlite:///"
CONNECT_SECONDS = 30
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
            self._address = _for_libpq(address)
        else:
            raise VolmillError("database must start with postgresql:// or sqlite:///.")
        try:
            kind = "sqlite" if self._is_sqlite else "postgresql"
            self._driver = import_module(f"adbc_driver_{kind}.dbapi")
        except ModuleNotFoundError:
            raise VolmillError(
                'A database source needs its driver: pip install "volmill[database]".'
            ) from None

    def fetch(self, origin: str, start: date, end: date) -> Reply:
        """The query's rows, as they stream in. Only a failure before the first is retried."""
        query = with_dates(self._query, start, end, typed=not self._is_sqlite)

        def begin() -> Reply:
            chunks = self._chunks(origin, query)
            return Reply(Delivery(chain(list(islice(chunks, 1)), chunks)))

        return Requests(per_minute=None).make(begin)

    def close(self) -> None:
        """Close the connection."""
        self._open.close()

    def _chunks(self, origin: str, query: str) -> Iterator[pl.DataFrame]:
        self.close()
        try:
            connection = self._open.enter_context(self._driver.connect(self._address))
            cursor = self._open.enter_context(connection.cursor())
            batches = sqlite_batches if self._is_sqlite else postgresql_batches
            for names, rows in batches(cursor, query):
                yield from self._prices(origin, names, rows) if rows.height else ()
        except (self._driver.Error, pa.ArrowException, OSError) as error:
            cause = " ".join(str(error).split())
            if _TRANSIENT.search(cause):
                raise TransientError(f"{origin}: the database is not available: {cause}") from None
            raise VolmillError(f"{origin}: {cause} Check database and query.") from None

    def _prices(self, origin: str, names: list[str], rows: pl.DataFrame) -> list[pl.DataFrame]:
        """A name may repeat, as after a join, if the prices are the same whichever is read."""
        counts = Counter(names)
        readings = []
        for choice in range(max(counts.values())):
            rows.columns = _unique(names, choice)
            delivery = read_frame(rows, origin, self._layout)
            if delivery.guessed_symbols:
                raise VolmillError(
                    f'{origin}: select a symbol column, or set symbol = "..." for this source.'
                )
            readings.append(list(delivery.chunks))
        first, *others = ([chunk.drop("text") for chunk in chunks] for chunks in readings)
        if any(
            len(other) != len(first) or not all(map(pl.DataFrame.equals, other, first))
            for other in others
        ):
            repeated = ", ".join(name for name, count in counts.items() if count > 1)
            raise VolmillError(
                f"{origin}: the query repeats a column name ({repeated}) with other values. "
                "Select only the column that is meant, or rename the other with AS."
            )
        return readings[0]


def _unique(names: list[str], choice: int) -> list[str]:
    """Of columns that share a name, the one at `choice`, or the last, keeps it."""
    keepers = {
        name: [at for at, each in enumerate(names) if each == name][: choice + 1][-1]
        for name in names
    }
    return [name if keepers[name] == at else f"unnamed_{at}" for at, name in enumerate(names)]


def _for_libpq(address: str) -> str:
    """With a timeout, and its login encoded."""
    address = with_encoded_login(address)
    if "connect_timeout=" in address:
        return address
    return f"{address}{'&' if '?' in address else '?'}connect_timeout={CONNECT_SECONDS}"
