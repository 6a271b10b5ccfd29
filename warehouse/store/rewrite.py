"""Writing rows into `prices`, and telling the journal which published files that touches."""

import polars as pl

from warehouse.store.change_log import Journal
from warehouse.store.database import VALUES, Database
from warehouse.store.rows import CLUSTERED_ROWS, among

KEY = ["symbol_id", "date"]
_SAME_ROW = "prices.symbol_id = other.symbol_id AND prices.date = other.date"
# Past this, updating in place holds too much in memory until the commit.
UPDATED_ROWS = 3 * CLUSTERED_ROWS


def append(database: Database, journal: Journal, rows: pl.DataFrame) -> None:
    """Add rows that are grouped by symbol."""
    loose = rows.height < CLUSTERED_ROWS
    database.insert("prices", rows.with_columns(loose=pl.lit(loose)))
    journal.prices_changed(rows["symbol_id"].rle().struct.field("value"), loose=loose)


def delete(database: Database, journal: Journal, rows: pl.DataFrame) -> None:
    """Remove stored rows, which have KEY and `loose`."""
    database.run(
        f"DELETE FROM prices USING other WHERE {_SAME_ROW} AND {_of_symbols(rows)}",
        other=rows.select(KEY),
    )
    _touched(journal, rows)


def replace(database: Database, journal: Journal, old: pl.DataFrame, new: pl.DataFrame) -> None:
    """Turn some symbols' stored rows, `old`, into `new`, which has all of their dates and more."""
    both = new.join(old, on=KEY, how="left", suffix="_old", maintain_order="left")
    kept = both.filter(pl.col("loose").is_not_null())
    differences = kept.select(
        pl.col(name).ne_missing(pl.col(f"{name}_old") if name in old.columns else None)
        for name in ("origin_id", *VALUES)
    )
    changed = kept.filter(differences.select(pl.any_horizontal(pl.all())).to_series())
    if changed.height > UPDATED_ROWS:
        database.run(f"DELETE FROM prices WHERE {among(old['symbol_id'])}")
        _touched(journal, old)
        append(database, journal, new)
        return
    if changed.height:
        columns = [column.name for column in differences if column.any()]
        database.run(
            f"UPDATE prices SET {', '.join(f'{name} = other.{name}' for name in columns)} "
            f"FROM other WHERE {_SAME_ROW} AND {_of_symbols(changed)}",
            other=changed.select(*KEY, *columns),
        )
        _touched(journal, changed)
    append(database, journal, both.filter(pl.col("loose").is_null()).select(new.columns))


def _of_symbols(rows: pl.DataFrame) -> str:
    return among(rows["symbol_id"], "prices.symbol_id")


def _touched(journal: Journal, rows: pl.DataFrame) -> None:
    for loose in (True, False):
        ids = rows["symbol_id"].filter(rows["loose"] == loose).unique()
        journal.prices_changed(ids, loose=loose)
