"""Taking back the newest runs.

Rows carry the number of the run that wrote them, so additions cost nothing to record. What a run
replaced or deleted is in the `previous_` tables.
"""

from dataclasses import dataclass

import polars as pl

from schemas.errors import VolmillError
from schemas.price_columns import VALUE_COLUMNS
from warehouse.store.change_log import UNDOABLE_RUNS, ChangeLog
from warehouse.store.database import Database
from warehouse.store.symbols import Symbols
from warehouse.store.tables import (
    NUMBERED,
    REREAD_FILES,
    SYMBOL_SETTINGS,
    TABLES,
    UNDO_RECORDS,
)

_VERSION = ", ".join(["symbol_id", "origin_id", "date", *VALUE_COLUMNS])
_PUT_BACK = "replaced_by > $last AND coalesce(run_number, -1) <= $last"


@dataclass(frozen=True)
class Undone:
    """How many prices were taken out and put back. A correction counts as both."""

    removed: int = 0
    restored: int = 0


def undo(database: Database, after: str | None) -> Undone:
    """Take back all runs newer than `after`, inside the caller's transaction."""
    last = _last_kept(database, after)
    if database.query("FROM runs WHERE run_number > $last", last=last).is_empty():
        return Undone()
    log, symbols = ChangeLog(database, None), Symbols(database)
    before = symbols.table
    touched = database.query(
        "SELECT symbol_id, recent, 0 AS restored FROM prices WHERE run_number > $last "
        "UNION SELECT symbol_id, recent, count(*) FROM previous_prices "
        f"WHERE {_PUT_BACK} GROUP BY ALL",
        last=last,
    )
    _withhold(database, last)
    for table in NUMBERED:
        database.run(f"DELETE FROM {table} WHERE run_number > $last", last=last)
        database.run(
            f"INSERT INTO {table} BY NAME SELECT * EXCLUDE (replaced_by) FROM previous_{table} "
            f"WHERE {_PUT_BACK} ORDER BY rowid",
            last=last,
        )
    origins = _oldest_copies(database, "origins", "origin_id", last)
    database.upsert("origins", origins, "origin_id")
    # Reading the files again lists the undone rows, and brings back their lasting errors.
    database.run(f"{REREAD_FILES} AND name IN (FROM files)", files=origins.select("document"))
    symbols.update(_oldest_copies(database, "symbols", "symbol_id", last))
    symbols.recount_stored(symbols.table[touched["symbol_id"].unique().sort()])
    for table, column in (*UNDO_RECORDS.items(), ("runs", "run_number")):
        database.run(f"DELETE FROM {table} WHERE {column} > $last", last=last)

    log.prices_changed(touched)
    log.table_changed("rejected_prices")
    symbols.save(log)
    log.write()
    return _counts(before, symbols.table, touched)


def _last_kept(database: Database, after: str | None) -> int:
    runs = database.query("FROM runs ORDER BY run_number")
    numbers = runs.filter(pl.col("run_id").eq_missing(after))["run_number"]
    if after is not None and numbers.is_empty():
        raise VolmillError(
            f"The price store knows no run {after}, so it cannot go back to it. It may have been "
            "restored or rebuilt since. Nothing was changed."
        )
    last: int = -1 if after is None else numbers[-1]
    if not runs["undoable"][last + 1 :].fill_null(False).all():
        raise VolmillError(
            f"That run is too old to undo: the price store can take back the last {UNDOABLE_RUNS} "
            "runs that changed it. Use `volmill remove`, or deliver the right prices. "
            "Nothing was changed."
        )
    return last


def _withhold(database: Database, last: int) -> None:
    """Note what the origins said in the undone runs, so that repeating it has no effect."""
    database.run(
        f"""
        INSERT INTO withheld BY NAME
        WITH written AS NOT MATERIALIZED (
            SELECT {_VERSION}, run_number FROM prices WHERE run_number > $last
            UNION ALL SELECT {_VERSION}, run_number FROM previous_prices
            WHERE run_number > $last AND run_number < replaced_by
        )
        SELECT *, 'undone' AS reason FROM (
            -- Added rows were stored as they came. What changed a stored row is in sent_prices.
            SELECT {_VERSION} FROM written ANTI JOIN (
                SELECT symbol_id, date, replaced_by AS run_number FROM previous_prices
                WHERE replaced_by > $last
            ) USING (symbol_id, date, run_number)
            UNION ALL SELECT {_VERSION} FROM previous_prices
            WHERE run_number > $last AND run_number = replaced_by
            UNION ALL SELECT {_VERSION} FROM sent_prices WHERE run_number > $last
            UNION ALL BY NAME SELECT symbol_id, origin_id, date FROM rejected_prices
            JOIN symbols USING (symbol) JOIN origins ON origin = rejected_prices.source
            WHERE reason = 'non_positive'
            AND rejected_prices.run_id IN (SELECT run_id FROM runs WHERE run_number > $last)
        ) WHERE symbol_id IN (SELECT symbol_id FROM symbols WHERE NOT derived)
        """,
        last=last,
    )


def _oldest_copies(database: Database, table: str, key: str, last: int) -> pl.DataFrame:
    columns = [key, *SYMBOL_SETTINGS] if table == "symbols" else TABLES[table]
    return database.query(
        f"SELECT DISTINCT ON ({key}) {', '.join(columns)} FROM previous_{table} "
        "WHERE replaced_by > $last ORDER BY replaced_by",
        last=last,
    )


def _counts(before: pl.DataFrame, after: pl.DataFrame, touched: pl.DataFrame) -> Undone:
    """Amended symbols are rewritten whole, so only the change in their number of prices counts."""
    shown = pl.col("n_prices") * pl.col("shown_as").is_null()
    gained = after.select(
        "symbol",
        gained=shown - before.select(shown).to_series(),
        amended=pl.col("derived")
        | after["shown_as"].is_not_null()
        | before["shown_as"].is_not_null(),
    )
    amended = gained.filter("amended").group_by("symbol").agg(pl.sum("gained"))
    plain = touched.filter(~gained["amended"].gather(touched["symbol_id"]))
    restored = int(plain["restored"].sum()) + int(amended["gained"].clip(0).sum())
    return Undone(restored - int(gained["gained"].sum()), restored)
