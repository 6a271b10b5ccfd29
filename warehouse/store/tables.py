"""The store's tables, and bringing those of an older store up to date."""

from collections.abc import Mapping
from typing import Any

import duckdb
import polars as pl

from schemas.price_columns import CLOSE_COLUMNS, VALUE_COLUMNS
from schemas.tables.base import sql_type
from schemas.tables.prices import PriceRevisions, RejectedPrices

REREAD_FILES = "UPDATE documents SET reread_on = DATE '0001-01-01' WHERE NOT live"

_PRICE = {
    "symbol_id": pl.Int32,
    "origin_id": pl.Int32,
    "date": pl.Date,
    **dict.fromkeys(VALUE_COLUMNS, pl.Float64),
}
# What is known of a symbol that its rows do not tell.
SYMBOL_SETTINGS = {
    "calendar": pl.String,
    "source": pl.String,  # the label of the one that last delivered the newest date
    "shown_as": pl.String,  # the derived symbol that stands in for this one, if it is amended
    "earlier_bases": pl.String,  # JSON: the factors by which its prices have been re-based
    "later_names": pl.Int32,  # how many renames lead from this one to `shown_as`
    "removed": pl.String,  # JSON: the first and last date of each span that is left out there
}

# No primary keys: their indexes make loading ten times slower. Merging keeps the keys unique.
TABLES: dict[str, Mapping[str, Any]] = {
    "prices": {
        **_PRICE,
        "run_number": pl.Int32,  # of the run that last wrote the row
        "recent": pl.Boolean,  # appended, and not yet moved next to the other rows of its symbol
    },
    "runs": {"run_number": pl.Int32, "run_id": pl.String, "undoable": pl.Boolean},
    "rejected_prices": {**RejectedPrices.polars_schema(), "run_number": pl.Int32},
    "price_revisions": PriceRevisions.polars_schema(),
    "symbols": {
        "symbol_id": pl.Int32,
        "symbol": pl.String,
        "first_date": pl.Date,
        "last_date": pl.Date,
        "n_prices": pl.Int64,
        "filled": pl.Int32,  # bit i is set where the i-th of VALUE_COLUMNS holds anything
        "ends_unadjusted": pl.Boolean,  # the newest adjusted close equals the close
        "digest": pl.UInt64,
        "derived": pl.Boolean,  # made from amended symbols, and never delivered to
        **SYMBOL_SETTINGS,
    },
    "documents": {
        "name": pl.String,
        "modified": pl.Int64,
        "live": pl.Boolean,
        "stamp": pl.String,
        "digest": pl.String,
        "layout": pl.String,
        "options": pl.String,
        "reread_on": pl.Date,
        "empty": pl.Boolean,
    },
    "origins": {
        "origin_id": pl.Int32,
        "origin": pl.String,
        "document": pl.String,
        "modified": pl.Int64,
        "run_id": pl.String,
        "calendar": pl.String,
        "earliest_date": pl.Date,  # that it ever held
        "first_date": pl.Date,  # when it was last read
        "last_date": pl.Date,
        "final_symbol": pl.String,
        "final_date": pl.Date,
    },
    # Prices that lost to another origin's. Their own origin cannot bring them back by repetition.
    # They are re-based with their symbol, except for `sent_close`.
    "overruled": {**_PRICE, "sent_close": pl.Float64, "run_number": pl.Int32},
    # Rows as they came, where they changed stored ones. Without a close: the origin dropped it.
    "sent_prices": {**_PRICE, "run_number": pl.Int32},
    "withheld": {**_PRICE, "reason": pl.String},
    # A token is drawn anew whenever the published partition's content changes.
    "partitions": {"table_name": pl.String, "part": pl.String, "token": pl.String},
}

# For undo: rows as they were before the run with the number `replaced_by`.
NUMBERED = ("prices", "rejected_prices", "overruled")  # whose rows have a `run_number`
_COPIED = {name: TABLES[name] for name in (*NUMBERED, "origins")}
_COPIED["symbols"] = {"symbol_id": pl.Int32, **SYMBOL_SETTINGS}
TABLES |= {f"previous_{name}": {**each, "replaced_by": pl.Int32} for name, each in _COPIED.items()}
UNDO_RECORDS = {f"previous_{name}": "replaced_by" for name in _COPIED} | {
    "sent_prices": "run_number"
}

# Letting DuckDB try every method on every column nearly doubles the cost of storing.
_PRICE_COMPRESSION = {"date": "bitpacking"} | {
    name: "uncompressed" if name in CLOSE_COLUMNS else "alp" for name in VALUE_COLUMNS
}
_LARGE = ("prices", "previous_prices", "sent_prices")
_FORMER_NAMES = {("prices", "recent"): "loose"}


def stored_columns(connection: duckdb.DuckDBPyConnection) -> dict[str, list[str]]:
    """The tables that the file has, with their columns."""
    tables = connection.sql("SELECT table_name FROM duckdb_tables()").fetchall()
    return {name: connection.table(name).columns for (name,) in tables}


def create_or_migrate(connection: duckdb.DuckDBPyConnection) -> None:
    """Add the tables and columns that the store lacks, inside the caller's transaction."""
    stored = stored_columns(connection)
    added = set()
    for table, schema in TABLES.items():
        if table not in stored:
            columns = ", ".join(_definition(table, name) for name in schema)
            connection.execute(f"CREATE TABLE {table} ({columns})")
            continue
        for name in [name for name in schema if name not in stored[table]]:
            former = _FORMER_NAMES.get((table, name))
            change = f"ADD COLUMN {_definition(table, name)}"
            if former in stored[table]:
                change = f"RENAME COLUMN {former} TO {name}"
            connection.execute(f"ALTER TABLE {table} {change}")
            added.add(name)
    if "changes" in stored:
        connection.execute("DROP TABLE changes; ALTER TABLE partitions DROP COLUMN version")
    if added:  # the published copies lack the new columns too
        connection.execute("UPDATE partitions SET token = uuid()")
    if added & VALUE_COLUMNS.keys():
        connection.execute(REREAD_FILES)


def _definition(table: str, name: str) -> str:
    method = f" USING COMPRESSION {_PRICE_COMPRESSION.get(name, 'rle')}" * (table in _LARGE)
    dtype = TABLES[table][name]
    return f'"{name}" {"UBIGINT" if dtype == pl.UInt64 else sql_type(dtype)}{method}'
