"""Writing rows into `prices`, and logging which published files that touches."""

import numpy as np
import polars as pl

from schemas.price_columns import VALUE_COLUMNS
from warehouse.store.change_log import ChangeLog
from warehouse.store.database import Database
from warehouse.store.price_rows import among, ordered, spans

KEY = ["symbol_id", "date"]
_SAME_ROW = "prices.symbol_id = other.symbol_id AND prices.date = other.date"
# A write of this many rows fills row groups of its own, and so is clustered from the start.
CLUSTERED_ROWS = 200_000
# Recent rows are clustered after about this many nights, within these bounds.
RECENT_NIGHTS = 200
RECENT_ROWS = (200_000, 2_500_000)
# Past this, updating in place holds too much in memory until the commit.
UPDATED_ROWS = 3 * CLUSTERED_ROWS


def with_keys(database: Database, keys: pl.DataFrame) -> pl.DataFrame:
    """The stored rows that have these keys, whole and in order."""
    first, last = keys["date"].min(), keys["date"].max()
    rows = database.query(
        f"SELECT prices.* FROM prices SEMI JOIN other ON {_SAME_ROW} "
        f"WHERE {_of_symbols(keys)} AND date BETWEEN $first AND $last",
        other=keys.select(KEY),
        first=first,
        last=last,
    )
    return ordered(rows, rows["symbol_id"].to_numpy())


def append(log: ChangeLog, rows: pl.DataFrame) -> None:
    """Add rows that are grouped by symbol. They are this run's, unless they have a `run_number`."""
    if "run_number" not in rows.columns:
        rows = rows.with_columns(run_number=pl.lit(log.run_number, pl.Int32))
    recent = pl.lit(rows.height < CLUSTERED_ROWS).alias("recent")
    log.database.insert("prices", rows.with_columns(recent))
    log.prices_changed(spans(rows["symbol_id"])[0].to_frame("symbol_id").with_columns(recent))


def delete(log: ChangeLog, rows: pl.DataFrame) -> None:
    """Remove stored rows, given whole."""
    log.keep("prices", rows)
    _delete(log, rows)


def _delete(log: ChangeLog, rows: pl.DataFrame) -> None:
    if rows.height:
        log.database.run(
            f"DELETE FROM prices USING other WHERE {_SAME_ROW} AND {_of_symbols(rows)}",
            other=rows.select(KEY),
        )
        log.prices_changed(rows)


def replace(log: ChangeLog, old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """Turn stored rows, given whole, into `new`, which has all of their keys and perhaps more.

    Returns the keys of the rows that are now this run's.
    """
    both = new.join(
        old.with_row_index("row"), on=KEY, how="left", suffix="_old", maintain_order="left"
    )
    was = {name: pl.col(f"{name}_old") for name in old.columns}
    differences = both.select(
        pl.col(name).ne_missing(was.get(name)) for name in ("origin_id", *VALUE_COLUMNS)
    )
    differs = differences.select(pl.any_horizontal(pl.all())).to_series()
    is_stored = both["row"].is_not_null()
    # A row from before runs were numbered is no run's for gaining the open, which it always had.
    lacked_open = pl.col("run_number").is_null() & was.get("open", pl.lit(None)).is_null()
    written = differences.drop("open").select(pl.any_horizontal(pl.all())).to_series()
    written |= differs & ~both.select(lacked_open).to_series()
    both = both.with_columns(
        run_number=pl.when(written).then(log.run_number).otherwise("run_number")
    )
    log.keep("prices", old[both["row"].filter(written & is_stored)])
    changed = both.filter(differs & is_stored)
    if changed.height > UPDATED_ROWS:
        _delete(log, changed)
        is_stored &= ~differs
    elif changed.height:
        columns = ["run_number", *(each.name for each in differences if (each & is_stored).any())]
        log.database.run(
            f"UPDATE prices SET {', '.join(f'{name} = other.{name}' for name in columns)} "
            f"FROM other WHERE {_SAME_ROW} AND {_of_symbols(changed)}",
            other=changed.select(*KEY, *columns),
        )
        log.prices_changed(changed)
    append(log, both.filter(~is_stored).select(*new.columns, "run_number"))
    return both.select(KEY).filter(written)


def cluster_recent_rows(log: ChangeLog) -> None:
    """Sort the recent rows by symbol once there are many."""
    recent, symbols = log.database.query(
        "SELECT (SELECT count(*) FROM prices WHERE recent) AS recent, count(*) FROM symbols"
    ).row(0)
    if recent > np.clip(RECENT_NIGHTS * symbols, *RECENT_ROWS):
        moved = log.database.query(
            "SELECT DISTINCT symbol_id, unnest([true, false]) AS recent FROM prices WHERE recent"
        )
        log.database.run(
            "INSERT INTO prices SELECT * REPLACE (false AS recent) FROM prices WHERE recent "
            "ORDER BY symbol_id, date; DELETE FROM prices WHERE recent"
        )
        log.prices_changed(moved)


def _of_symbols(rows: pl.DataFrame) -> str:
    return among(rows["symbol_id"], "prices.symbol_id")
