"""The physical table of prices: kept clustered by symbol, so that a batch reads quickly."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import polars as pl
from numpy.typing import NDArray

from schemas.price_columns import VALUE_COLUMNS
from warehouse.store.database import Database

# A write of this many rows fills row groups of its own, and so is clustered from the start.
CLUSTERED_ROWS = 200_000
# Recent rows are clustered after about this many nights, within these bounds.
RECENT_NIGHTS = 200
RECENT_ROWS = (200_000, 2_500_000)
# How many rows are merged at a time.
GROUP_ROWS = 1_000_000


def select_prices(
    database: Database,
    symbol_ids: pl.Series,
    columns: Sequence[str],
    first: date = date.min,
    last: date = date.max,
) -> pl.DataFrame:
    """`symbol_id`, `date` and `columns` of some symbols' rows, in no particular order."""
    bounds = [
        f"date {comparison} '{day}'"
        for comparison, day in ((">=", first), ("<=", last))
        if date.min < day < date.max
    ]
    return database.query(
        f"SELECT {', '.join(['symbol_id', 'date', *columns])} FROM prices "
        f"WHERE {' AND '.join([among(symbol_ids), *bounds])}"
    )


def among(symbol_ids: pl.Series, column: str = "symbol_id") -> str:
    """A condition on `symbol_id` that lets DuckDB skip the row groups of other symbols."""
    ids = symbol_ids.unique().sort().to_list()
    if not ids:
        return "false"
    span = f"{column} BETWEEN {ids[0]} AND {ids[-1]}"
    if ids[-1] - ids[0] < len(ids):
        return span
    return f"{span} AND {column} IN ({', '.join(map(str, ids))})"


def row_keys(groups: NDArray[np.integer], dates: pl.Series) -> NDArray[np.int64]:
    """One number per row that sorts by group, then date."""
    keys = groups.astype(np.int64)
    keys <<= 32
    keys += dates.to_physical().to_numpy()
    return keys


def ordered(rows: pl.DataFrame, groups: NDArray[np.integer]) -> pl.DataFrame:
    """Rows by group, then date; ties keep their order."""
    keys = row_keys(groups, rows["date"])
    if (keys[1:] >= keys[:-1]).all():
        return rows
    # Rows come as a few sorted runs, which a stable sort merges in about linear time.
    return rows.rechunk()[np.argsort(keys, kind="stable").astype(np.uint32)]


def filled_columns(symbols: pl.DataFrame) -> list[str]:
    """The value columns in which any of these symbols has anything; `close` always."""
    filled = int(np.bitwise_or.reduce(symbols["filled"].to_numpy(), initial=1))
    return [name for bit, name in enumerate(VALUE_COLUMNS) if filled >> bit & 1]


def cluster_recent_rows(database: Database) -> pl.Series:
    """Sort the recent rows by symbol once there are many. Returns the ids of their symbols."""
    recent, symbols = database.query(
        "SELECT (SELECT count(*) FROM prices WHERE recent) AS recent, count(*) FROM symbols"
    ).row(0)
    if recent <= np.clip(RECENT_NIGHTS * symbols, *RECENT_ROWS):
        return pl.Series(dtype=pl.Int32)
    moved = database.query("SELECT DISTINCT symbol_id FROM prices WHERE recent")["symbol_id"]
    database.run(
        "INSERT INTO prices "
        "SELECT * REPLACE (false AS recent) FROM prices WHERE recent ORDER BY symbol_id, date"
    )
    database.run("DELETE FROM prices WHERE recent")
    return moved


def in_groups(symbols: pl.DataFrame, rows_each: pl.Expr) -> list[pl.DataFrame]:
    """Neighbouring symbols in groups of equal size, of about GROUP_ROWS rows at most."""
    count = (rows_each.sum() / GROUP_ROWS).ceil()
    group = ((rows_each.cum_sum() - rows_each) * count / rows_each.sum()).floor()
    return symbols.with_columns(group=group).partition_by("group", include_key=False)
