"""Writing rows into `prices`, and logging which published files that touches."""

import numpy as np
import polars as pl

from schemas.price_columns import VALUE_COLUMNS
from warehouse.store.change_log import ChangeLog
from warehouse.store.price_rows import among, spans

KEY = ["symbol_id", "date"]
_SAME_ROW = "prices.symbol_id = other.symbol_id AND prices.date = other.date"
# A write of this many rows fills row groups of its own, and so is clustered from the start.
CLUSTERED_ROWS = 200_000
# Recent rows are clustered after about this many nights, within these bounds.
RECENT_NIGHTS = 200
RECENT_ROWS = (200_000, 2_500_000)
# Past this, updating in place holds too much in memory until the commit.
UPDATED_ROWS = 3 * CLUSTERED_ROWS


def append(log: ChangeLog, rows: pl.DataFrame) -> None:
    """Add rows that are grouped by symbol. They are this run's, unless they have a `run_number`."""
    if "run_number" not in rows.columns:
        rows = rows.with_columns(run_number=pl.lit(log.run_number, pl.Int32))
    recent = pl.lit(rows.height < CLUSTERED_ROWS).alias("recent")
    log.database.insert("prices", rows.with_columns(recent))
    log.prices_changed(spans(rows["symbol_id"])[0].to_frame("symbol_id").with_columns(recent))


def delete(log: ChangeLog, rows: pl.DataFrame) -> None:
    """Remove stored rows, which have KEY and `recent`."""
    log.database.run(
        f"DELETE FROM prices USING other WHERE {_SAME_ROW} AND {_of_symbols(rows)}",
        other=rows.select(KEY),
    )
    log.prices_changed(rows)


def replace(log: ChangeLog, old: pl.DataFrame, new: pl.DataFrame) -> None:
    """Turn some symbols' stored rows, `old`, into `new`, which has all of their dates and more."""
    both = new.join(old, on=KEY, how="left", suffix="_old", maintain_order="left")
    differences = both.select(
        pl.col(name).ne_missing(pl.col(f"{name}_old") if name in old.columns else None)
        for name in ("origin_id", *VALUE_COLUMNS)
    )
    differs = differences.select(pl.any_horizontal(pl.all())).to_series()
    both = both.with_columns(
        run_number=pl.when(differs).then(log.run_number).otherwise("run_number")
    )
    is_stored = both["recent"].is_not_null()
    changed = both.filter(differs & is_stored)
    if changed.height > UPDATED_ROWS:
        log.database.run(f"DELETE FROM prices WHERE {among(old['symbol_id'])}")
        log.prices_changed(old)
        append(log, both.select(*new.columns, "run_number"))
        return
    if changed.height:
        columns = ["run_number", *(each.name for each in differences if (each & is_stored).any())]
        log.database.run(
            f"UPDATE prices SET {', '.join(f'{name} = other.{name}' for name in columns)} "
            f"FROM other WHERE {_SAME_ROW} AND {_of_symbols(changed)}",
            other=changed.select(*KEY, *columns),
        )
        log.prices_changed(changed)
    append(log, both.filter(~is_stored).select(new.columns))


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
