"""Queries on the published tables. A reader takes no lock and sees one whole snapshot."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import duckdb
import polars as pl

from schemas.errors import VolmillError, suggestion
from warehouse.damage import whole_tables
from warehouse.layout import current_snapshot
from warehouse.snapshots.manifest import Manifest
from warehouse.snapshots.views import OFFLINE, ensure_views, view_definitions


@dataclass(frozen=True)
class Results:
    """The tables of the snapshot that was current when it was opened."""

    snapshot: Path
    _connection: duckdb.DuckDBPyConnection
    _unmade_views: dict[str, str]  # each opens a file as it is made, and most readers need few

    @classmethod
    @contextmanager
    def open(cls, data: Path, private: bool = False) -> Iterator[Self]:
        """Pin the current snapshot. `private` adds the pipeline's own bookkeeping tables."""
        snapshot = current_snapshot(data)
        if snapshot is None:
            raise VolmillError(
                f"{data.parent} has no results yet. Make some with `volmill run PRICES.csv`, "
                "or name another project with --dir."
            )
        manifest = Manifest.of(snapshot)
        with whole_tables(snapshot, manifest), duckdb.connect(config=OFFLINE) as connection:
            with suppress(OSError):  # a reader may have no right to write, and needs no such file
                ensure_views(snapshot, manifest)
            connection.execute("SET enable_progress_bar = false")
            yield cls(snapshot, connection, view_definitions(snapshot, manifest, private))

    @property
    def connection(self) -> duckdb.DuckDBPyConnection:
        """DuckDB, with every table."""
        return self._with_views(self._unmade_views)

    def query(self, sql: str, params: Sequence[Any] | dict[str, Any] | None = None) -> pl.DataFrame:
        """The result of one query."""
        connection = self._with_views(re.findall(r"\w+", sql))
        rows: pl.DataFrame = connection.sql(sql, params=params).pl()
        return rows

    def require_symbols(self, symbols: Iterable[str]) -> None:
        """Refuse a symbol that the results do not know."""
        require_known(symbols, self.query("SELECT DISTINCT symbol FROM latest")["symbol"])

    def _with_views(self, names: Iterable[str]) -> duckdb.DuckDBPyConnection:
        for name in self._unmade_views.keys() & names:
            self._connection.execute(self._unmade_views.pop(name))
        return self._connection


def require_known(symbols: Iterable[str], known: Iterable[str]) -> None:
    """Refuse the symbols that are not `known`, naming for each the nearest that is."""
    choices = set(known)
    if unknown := [symbol for symbol in symbols if symbol not in choices]:
        lines = [f'Unknown symbol "{symbol}".{suggestion(symbol, choices)}' for symbol in unknown]
        hint = '`volmill sql "SELECT symbol FROM latest"` lists the symbols.'
        raise VolmillError("\n".join([*lines, hint]))
