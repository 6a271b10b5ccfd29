"""The price store: adding deliveries, and reading prices back."""

import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from datetime import date, datetime
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from schemas.decisions import Amendments
from schemas.delivery import Delivery, Document, IngestResult
from schemas.errors import RunFailedError
from schemas.price_columns import VALUE_COLUMNS
from schemas.settings.source import Source
from schemas.tables.base import Table
from warehouse.restatement.amendments import Amended, amend
from warehouse.restatement.held_days import held_day_errors
from warehouse.restatement.history import whole_adjusted_closes
from warehouse.restatement.merge import merge_delivery
from warehouse.restatement.merge_state import MergeState
from warehouse.restatement.withheld import UNDONE
from warehouse.store.change_log import ChangeLog
from warehouse.store.database import Database, open_database, storage_errors
from warehouse.store.digests import digests_through
from warehouse.store.export import export_partitions, partitions
from warehouse.store.price_rows import among, filled_columns, ordered, select_prices, spans
from warehouse.store.recovery import recover
from warehouse.store.spool import Spool
from warehouse.store.symbols import Symbols, is_removed
from warehouse.store.tables import REREAD_FILES, TABLES
from warehouse.store.undo import Undone, undo


class PriceStore:
    """Every accepted price. The caller holds the warehouse's lock; reads may run on threads."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._database = open_database(path)
        self._spool_folder = path.with_name(f"{path.name}.incoming")
        shutil.rmtree(self._spool_folder, ignore_errors=True)  # left by a killed run
        self._known: pl.DataFrame | None = None
        self._is_scanning = False
        try:
            self._summarise_migrated()
        except BaseException:
            self._database.connection.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with storage_errors(self._database.path):
            self._database.connection.close()

    def add(
        self, delivery: Delivery, source: Source, run_id: str, today: date, *, reread: bool = False
    ) -> IngestResult:
        """Validate and merge a delivery. If its chunks raise, nothing is stored.

        With `reread`, its undone rows and held days are let in.
        """
        try:
            with self._changing() as database:
                merge = MergeState(database, delivery, source, run_id, reread=reread)
                return merge_delivery(merge, Spool(self._spool_folder), today)
        finally:
            shutil.rmtree(self._spool_folder, ignore_errors=True)

    def amend(self, amendments: Amendments, run_id: str) -> Amended:
        """Put these removals and renames in force, and no others."""
        with self._changing() as database:
            return amend(ChangeLog(database, run_id), amendments)

    def undo(self, after: str | None) -> Undone:
        """Take back all that the runs newer than `after` did; for None, all runs."""
        with self._changing() as database:
            return undo(database, after)

    def recover(
        self,
        prices: Iterable[pl.DataFrame],
        rejected: pl.DataFrame,
        revisions: pl.DataFrame,
        known_at: datetime,
        calendars: Mapping[str, str | None],
    ) -> None:
        """Fill an empty store from the tables that were published at `known_at`."""
        with self._changing() as database:
            recover(database, prices, rejected, revisions, known_at, calendars)

    def held_days(self, run_id: str) -> list[RunFailedError]:
        """An error for each day that this run held back, or that no later price has followed."""
        return held_day_errors(self._database, run_id)

    def mark_for_rereading(self) -> None:
        """Have every file read again, and the whole history asked for where rows are kept out."""
        self._database.run(
            f"{REREAD_FILES} OR name IN "
            "(SELECT document FROM origins SEMI JOIN withheld USING (origin_id))"
        )

    def documents(self) -> dict[str, Document]:
        """The files that were read in full, by name."""
        rows = self._database.query("FROM documents").iter_rows(named=True)
        return {row["name"]: Document(**row) for row in rows}

    def remember(self, documents: Iterable[Document]) -> None:
        """Update the record of files that were touched but not changed."""
        rows = pl.DataFrame([asdict(each) for each in documents], dict(TABLES["documents"]))
        with self._database.transaction():
            self._database.upsert("documents", rows, "name")

    def reached(self) -> dict[str, tuple[date, date]]:
        """The first and last date that each live origin has given."""
        rows = self._database.query(
            "SELECT name, min(earliest_date), max(last_date) FROM documents "
            "JOIN origins ON name = document WHERE live AND last_date IS NOT NULL GROUP BY ALL"
        )
        return {name: (first, last) for name, first, last in rows.iter_rows()}

    def symbols(self, through: date | None = None) -> pl.DataFrame:
        """symbol, first_date, last_date, n_prices, n_columns, calendar, source and digest.

        Dates, `n_prices` and the digest go up to `through`. `n_columns` counts those with values.
        """
        known = self._symbols()
        later = known.filter(pl.col("last_date") > (through or date.max))
        if later.height:
            with self._database.reader() as database:
                counted = database.query(
                    "SELECT symbol_id, min(date) AS first_date, max(date) AS last_date, "
                    "count(*) AS n_prices FROM prices "
                    f"WHERE {among(later['symbol_id'])} AND date <= $through GROUP BY symbol_id",
                    through=through,
                )
                digests = digests_through(database, later.with_columns(through=through))
            cut = later.select("symbol_id", digests).join(counted, on="symbol_id", how="left")
            known = known.update(cut, on="symbol_id", include_nulls=True)
        n_columns = pl.col("filled").bitwise_count_ones().alias("n_columns")
        counts = "first_date", "last_date", pl.col("n_prices").fill_null(0), n_columns
        return known.select("symbol", *counts, "calendar", "source", "digest").sort("symbol")

    def digests(self, wanted: pl.DataFrame) -> pl.DataFrame:
        """For each row's `symbol` and `through`, in order: symbol, and digest up to that date."""
        rows = wanted.select(pl.col("symbol").cast(pl.String), "through")
        rows = rows.join(self._symbols(), on="symbol", how="left", maintain_order="left")
        with self._database.reader() as database:
            return rows.select("symbol", digests_through(database, rows))

    def last_run(self) -> str | None:
        """The newest run that changed the store and has not been undone."""
        with self._database.reader() as database:
            newest: str | None = database.query(
                "SELECT max_by(run_id, run_number) FROM runs"
            ).item()
        return newest

    def knows_run(self, run_id: str | None) -> bool:
        """Whether the run changed the store; not so if the store was since restored or rebuilt."""
        with self._database.reader() as database:
            return run_id in database.query("SELECT run_id FROM runs")["run_id"].to_list()

    def partitions(self) -> dict[str, dict[str, str]]:
        """For each published table and partition, a token that changes with its content."""
        with self._database.reader() as database:
            return partitions(database)

    def export_partitions(
        self, wanted: Mapping[str, Collection[str]]
    ) -> Iterator[tuple[type[Table], str, pl.DataFrame]]:
        """The table, name and rows of each wanted partition."""
        with self._database.reader() as database:
            yield from export_partitions(database, wanted)

    @contextmanager
    def scanning(self) -> Iterator[None]:
        """Set DuckDB up once for a series of reads."""
        if self._is_scanning:
            yield
            return
        self._is_scanning = True
        try:
            with self._database.reader() as database, database.for_scans():
                yield
        finally:
            self._is_scanning = False

    def read(self, symbols: Sequence[str], through: date, since: date = date.min) -> pl.DataFrame:
        """Prices from `since` up to `through`, sorted by symbol and date.

        `symbol` is an Enum. `open`, which no model reads, and columns that none of the symbols
        has are left out. A symbol has an adjusted close on all of its rows or on none.
        """
        return _with_whole_adjusted_closes(self._read(symbols, since, through, {"open"}))

    def closes(self, symbols: Sequence[str], since: date, through: date) -> pl.DataFrame:
        """The same, with only `symbol`, `date` and `close`."""
        return self._read(symbols, since, through, VALUE_COLUMNS.keys() - {"close"})

    def _read(
        self, symbols: Sequence[str], since: date, through: date, left_out: Collection[str]
    ) -> pl.DataFrame:
        batch = self._symbols().filter(pl.col("symbol").is_in(list(symbols)))
        ids = batch["symbol_id"]
        last = through if (batch["last_date"] > through).any() else date.max
        with self.scanning(), self._database.reader() as database:
            columns = [name for name in filled_columns(batch) if name not in left_out]
            rows = select_prices(database, ids, columns, since, last)
        rank_of = np.zeros(ids.to_numpy().max(initial=0) + 1, np.min_scalar_type(len(ids)))
        rank_of[ids.to_numpy()] = np.arange(len(ids))
        owners, _, lengths = spans(rows["symbol_id"])
        ranks = rank_of[owners.to_numpy()]
        rows = ordered(rows.drop("symbol_id"), np.repeat(ranks, lengths))
        order = ranks.argsort()
        codes = pl.Series("symbol", np.repeat(ranks[order], lengths[order]))
        return rows.insert_column(0, codes.cat.to(pl.Enum(batch["symbol"])))

    def non_positive(self, symbols: Sequence[str]) -> pl.DataFrame:
        """symbol and date of prices rejected as `non_positive`, where no good one has come."""
        batch = self._symbols().filter(pl.col("symbol").is_in(list(symbols)))
        with self._database.reader() as database:
            days = database.query(
                "SELECT DISTINCT coalesce(shown_as, symbol) AS symbol, date, removed "
                "FROM rejected_prices JOIN symbols USING (symbol) "
                "WHERE reason = 'non_positive' AND NOT derived "
                "AND coalesce(shown_as, symbol) BETWEEN $first AND $last",
                first=min(symbols, default=""),
                last=max(symbols, default=""),
            ).join(batch.select("symbol", "symbol_id"), on="symbol")
            for removed in days["removed"].drop_nulls().unique():
                out = days["removed"].eq_missing(removed) & pl.Series(
                    is_removed(days["date"].to_numpy(), removed)
                )
                days = days.filter(~out)
            if days.height:
                stored = select_prices(database, days["symbol_id"], [])
                days = days.join(stored, on=["symbol_id", "date"], how="anti")
        return days.select("symbol", "date").unique().sort("symbol", "date")

    @contextmanager
    def _changing(self) -> Iterator[Database]:
        self._known = None
        with self._database.transaction():
            yield self._database

    def _summarise_migrated(self) -> None:
        with self._changing() as database:
            database.run("UPDATE symbols SET derived = false WHERE derived IS NULL")
            symbols = Symbols(database)
            symbols.recount_stored(symbols.table.filter(pl.col("digest").is_null()))
            symbols.save(ChangeLog(database, None))

    def _symbols(self) -> pl.DataFrame:
        if self._known is None:
            with self._database.reader() as database:
                self._known = database.query(
                    "FROM symbols WHERE shown_as IS NULL AND (n_prices > 0 OR NOT derived AND "
                    f"symbol IN (SELECT symbol FROM rejected_prices WHERE reason <> '{UNDONE}')) "
                    "ORDER BY symbol"
                )
        return self._known


def _with_whole_adjusted_closes(rows: pl.DataFrame) -> pl.DataFrame:
    if "adj_close" not in rows.columns or rows["adj_close"].null_count() in (0, rows.height):
        return rows
    missing, symbols = rows["adj_close"].is_null(), rows["symbol"].to_physical()
    partial = symbols.filter((missing != missing.shift()) & (symbols == symbols.shift())).unique()
    if partial.is_empty():
        return rows
    close, adjusted = rows["close"].to_numpy(), rows["adj_close"].to_numpy(writable=True)
    starts, stops = symbols.search_sorted(partial, "left"), symbols.search_sorted(partial, "right")
    for start, stop in zip(starts, stops, strict=True):
        adjusted[start:stop] = whole_adjusted_closes(close[start:stop], adjusted[start:stop])
    return rows.with_columns(pl.Series("adj_close", adjusted, nan_to_null=True))
