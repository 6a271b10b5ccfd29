"""Reading a whole price store, to see whether it is sound."""

from contextlib import closing
from pathlib import Path

import duckdb
import polars as pl

from warehouse.store.database import DamagedStoreError, Database, connect
from warehouse.store.price_rows import in_groups, ordered, row_keys, select_prices
from warehouse.store.symbols import summarise
from warehouse.store.tables import stored_columns

_FIRST_TABLES = {"prices", "symbols", "origins", "documents", "rejected_prices", "price_revisions"}


def verify_store(path: Path) -> str | None:
    """What is wrong with the store, such as "is cut short". Nothing is changed or migrated."""
    if not path.exists():
        return "is missing"
    try:
        database = connect(path, read_only=True)
        with closing(database.connection):
            return _fault(database)
    except DamagedStoreError as error:
        return error.fault
    except duckdb.Error as error:
        return f"cannot be read ({error})"


def _fault(database: Database) -> str | None:
    tables = stored_columns(database.connection)
    if missing := _FIRST_TABLES - tables.keys():
        return f"lacks its table {min(missing)}"
    for table in tables.keys() - {"prices"}:  # DuckDB checks each block that it reads
        database.query(f'SELECT max(hash(COLUMNS(*))) FROM "{table}"')
    symbols = database.query("FROM symbols ORDER BY symbol_id")
    origins = database.query("SELECT origin_id FROM origins ORDER BY ALL").to_series()
    if any((ids != pl.int_range(len(ids), eager=True)).any() for ids in (symbols[:, 0], origins)):
        return "has lost symbols or sources"
    counted = database.query(
        "SELECT count(*), count(*) FILTER (origin_id >= $n) FROM prices", n=len(origins)
    )
    if counted.row(0) != (symbols["n_prices"].sum(), 0):
        return "holds other prices than it has on record"
    columns = [name for name in tables["prices"] if name not in ("symbol_id", "date")]
    for group in in_groups(symbols.filter(pl.col("n_prices") > 0), pl.col("n_prices")):
        rows = select_prices(database, group["symbol_id"], columns)
        rows = ordered(rows, rows["symbol_id"].to_numpy())
        keys = row_keys(rows["symbol_id"].to_numpy(), rows["date"])
        if (keys[1:] == keys[:-1]).any():
            return "holds two prices for one symbol and date"
        compared = ["symbol_id", "first_date", "last_date", "n_prices"]
        if "digest" in group.columns and not group["digest"].has_nulls():
            compared.append("digest")
        wrong = group.join(summarise(rows), on=compared, how="anti")
        if wrong.height:
            return f"holds other prices of {wrong['symbol'][0]} than it has on record"
    return None
