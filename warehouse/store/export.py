"""The store's published tables, in partitions that are cut so that a night changes few.

Recent prices, where nightly appends go, are one file. The others are in files of a few
dozen symbols each, so that re-basing a symbol rewrites little besides.
"""

from collections.abc import Collection, Iterator, Mapping

import polars as pl

from schemas.tables.base import Table
from schemas.tables.prices import PriceRevisions, Prices, RejectedPrices
from warehouse.store.database import Database
from warehouse.store.price_rows import among, filled_columns, ordered

RECENT = "recent"
WHOLE = "all"
# Files hold more symbols in a large universe, since every query opens each of them.
NARROW_SYMBOLS, NARROW_UNTIL, WIDE_SYMBOLS = 16, 6_144, 128
SYMBOLS_PER_READ = 256
_IDS = ("symbol_id", "origin_id", "run_number")


def partition_of(symbol_id: pl.Expr) -> pl.Expr:
    """The partition that holds a symbol's clustered prices."""
    size = pl.when(symbol_id < NARROW_UNTIL).then(NARROW_SYMBOLS).otherwise(WIDE_SYMBOLS)
    return pl.format("symbols{}", (symbol_id // size * size).cast(pl.String).str.zfill(7))


def partitions(database: Database) -> dict[str, dict[str, str]]:
    """Each table's partitions, with their tokens. A table has at least one, if only empty."""
    tokens = {
        Prices.__table__: {RECENT: "empty"},
        RejectedPrices.__table__: {WHOLE: "empty"},
        PriceRevisions.__table__: {WHOLE: "empty"},
    }
    rows = database.query("SELECT table_name, part, token FROM partitions ORDER BY ALL")
    for table, part, token in rows.iter_rows():
        tokens.get(table, {})[part] = token
    return tokens


def export_partitions(
    database: Database, wanted: Mapping[str, Collection[str]]
) -> Iterator[tuple[type[Table], str, pl.DataFrame]]:
    """The table, name and rows of each wanted partition."""
    for table, order in ((RejectedPrices, "source, line, date"), (PriceRevisions, "symbol, date")):
        if WHOLE in wanted.get(table.__table__, ()):
            rows = database.query(f"FROM {table.__table__} ORDER BY {order}, rowid")
            yield table, WHOLE, rows.select(table.polars_schema().names())
    symbols = database.query("FROM symbols ORDER BY symbol_id")
    origins = database.query("SELECT origin AS source FROM origins ORDER BY origin_id")
    runs = database.query("SELECT run_id FROM runs ORDER BY run_number")
    hidden = symbols.drop_nulls("shown_as")["symbol_id"]
    shown = f"NOT ({among(hidden)})"
    names = {"symbol_id": symbols["symbol"], "origin_id": origins[:, 0], "run_number": runs[:, 0]}
    parts = list(wanted.get(Prices.__table__, ()))
    if RECENT in parts:
        yield Prices, RECENT, _prices(database, f"recent AND {shown}", symbols, names).drop(_IDS)
    reads = symbols.with_columns(
        partition=partition_of(pl.col("symbol_id")), read=pl.col("symbol_id") // SYMBOLS_PER_READ
    ).filter(pl.col("partition").is_in(parts))
    for group in reads.partition_by("read"):
        condition = f"NOT recent AND {among(group['symbol_id'])} AND {shown}"
        rows = _prices(database, condition, group, names)
        for part in group.partition_by("partition"):
            ids = part["symbol_id"]
            start = rows["symbol_id"].search_sorted(ids[0])
            stop = rows["symbol_id"].search_sorted(ids[-1], side="right")
            yield Prices, part["partition"][0], rows[start:stop].drop(_IDS)


def _prices(
    database: Database, condition: str, symbols: pl.DataFrame, names: dict[str, pl.Series]
) -> pl.DataFrame:
    """Published rows. `names` has, for each column of ids, the text that they index."""
    columns = ", ".join([*names, "date", *filled_columns(symbols)])
    rows = database.query(f"SELECT {columns} FROM prices WHERE {condition}")
    rows = ordered(rows, rows["symbol_id"].to_numpy())
    rows = rows.with_columns(text.gather(rows[ids]) for ids, text in names.items())
    return pl.concat([Prices.no_rows(), rows], how="diagonal")
