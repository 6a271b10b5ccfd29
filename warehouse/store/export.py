"""The store as Parquet files, cut so that a night's changes touch few of them.

Recent prices, where nightly appends go, are one file. The others are in files of a few
dozen symbols each, so that re-basing a symbol rewrites little besides.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from schemas.tables.base import Table
from schemas.tables.prices import PriceRevisions, Prices, RejectedPrices
from warehouse.snapshots.parquet import write_table
from warehouse.store.database import Database
from warehouse.store.price_rows import among, filled_columns, ordered

RECENT = "recent"
WHOLE = "all"
# Files hold more symbols in a large universe, since every query opens each of them.
NARROW_SYMBOLS, NARROW_UNTIL, WIDE_SYMBOLS = 16, 6_144, 128
SYMBOLS_PER_READ = 256


@dataclass(frozen=True)
class Exported:
    """A file that replaces the published one of the same table and partition."""

    table: str
    partition: str
    path: Path


def partition_of(symbol_id: pl.Expr) -> pl.Expr:
    """The partition that holds a symbol's clustered prices."""
    size = pl.when(symbol_id < NARROW_UNTIL).then(NARROW_SYMBOLS).otherwise(WIDE_SYMBOLS)
    return pl.format("symbols{}", (symbol_id // size * size).cast(pl.String).str.zfill(7))


def export(database: Database, since: int, folder: Path) -> list[Exported]:
    """Write the partitions that changed after version `since`; for 0, all, even if empty."""
    changed = set(
        database.query("SELECT table_name, part FROM partitions WHERE version > $v", v=since).rows()
    )
    if since == 0:
        changed |= {("prices", RECENT), ("rejected_prices", WHOLE), ("price_revisions", WHOLE)}
    folder.mkdir(parents=True, exist_ok=True)
    files = []
    for table, partition, rows in _contents(database, changed):
        path = folder / f"{table.__table__}-{partition}.parquet"
        write_table(table, rows, path)
        files.append(Exported(table.__table__, partition, path))
    return files


def _contents(
    database: Database, changed: set[tuple[str, str]]
) -> Iterator[tuple[type[Table], str, pl.DataFrame]]:
    for table, order in ((RejectedPrices, "source, line, date"), (PriceRevisions, "symbol, date")):
        if (table.__table__, WHOLE) in changed:
            yield table, WHOLE, database.query(f"FROM {table.__table__} ORDER BY {order}, rowid")
    symbols = database.query("FROM symbols ORDER BY symbol_id")
    origins = database.query("SELECT origin AS source FROM origins ORDER BY origin_id")
    runs = database.query("SELECT run_id FROM runs ORDER BY run_number")
    names = {"symbol_id": symbols["symbol"], "origin_id": origins[:, 0], "run_number": runs[:, 0]}
    if ("prices", RECENT) in changed:
        yield Prices, RECENT, _prices(database, "recent", symbols, names)
    wanted = symbols.with_columns(partition=partition_of(pl.col("symbol_id"))).filter(
        pl.col("partition").is_in([part for table, part in changed if table == "prices"])
    )
    reads = wanted.with_columns(read=pl.col("symbol_id") // SYMBOLS_PER_READ)
    for group in reads.partition_by("read"):
        rows = _prices(database, f"NOT recent AND {among(group['symbol_id'])}", group, names)
        for part in group.partition_by("partition"):
            ids = part["symbol_id"]
            start = rows["symbol_id"].search_sorted(ids[0])
            stop = rows["symbol_id"].search_sorted(ids[-1], side="right")
            yield Prices, part["partition"][0], rows[start:stop]


def _prices(
    database: Database, condition: str, symbols: pl.DataFrame, names: dict[str, pl.Series]
) -> pl.DataFrame:
    """Published rows. `names` has, for each column of ids, the text that they index."""
    values = [name for name in filled_columns(symbols) if name in Prices.polars_schema()]
    rows = database.query(
        f"SELECT {', '.join([*names, 'date', *values])} FROM prices WHERE {condition}"
    )
    rows = ordered(rows, rows["symbol_id"].to_numpy())
    rows = rows.with_columns(text.gather(rows[ids]) for ids, text in names.items())
    return pl.concat([Prices.no_rows(), rows], how="diagonal")
