"""Filling an empty store from the published copies of its tables."""

from collections.abc import Iterable, Mapping
from datetime import datetime

import polars as pl

from schemas.errors import VolmillError
from warehouse.store import price_writes
from warehouse.store.change_log import ChangeLog
from warehouse.store.database import Database
from warehouse.store.price_rows import ordered
from warehouse.store.symbols import Symbols, summarise

UNKNOWN_SOURCE = "(recovered)"


def recover(
    database: Database,
    prices: Iterable[pl.DataFrame],
    rejected: pl.DataFrame,
    revisions: pl.DataFrame,
    known_at: datetime,
    calendars: Mapping[str, str | None],
) -> None:
    """Store the rows under no run, as if their origins were written at `known_at`.

    Every file is about to be read again, and an old one must not undo the corrections since.
    """
    log, symbols = ChangeLog(database, None), Symbols(database)
    if symbols.table.height:
        raise VolmillError("Only an empty price store can be filled from the published tables.")
    origin_ids: dict[str, int] = {}
    origin_calendars: dict[str, str | None] = {}
    calendar = pl.col("symbol").replace_strict(calendars, default=None, return_dtype=pl.String)
    for published in prices:
        if published.is_empty():
            continue
        names = published["symbol"].cast(pl.String)
        sources = published.get_column("source", default=pl.repeat(None, len(names), eager=True))
        sources = sources.cast(pl.String).fill_null(UNKNOWN_SOURCE)
        for source in sources.unique(maintain_order=True):
            origin_ids.setdefault(source, len(origin_ids))
        pairs = pl.DataFrame({"source": sources, "symbol": names}).unique(maintain_order=True)
        origin_calendars.update(pairs.select("source", calendar).drop_nulls().iter_rows())
        symbols.register(names)
        rows = published.with_columns(
            symbol_id=names.replace_strict(symbols.table["symbol"], symbols.table["symbol_id"]),
            origin_id=sources.replace_strict(origin_ids, return_dtype=pl.Int32),
        )
        rows = ordered(rows, rows["symbol_id"].to_numpy())
        price_writes.append(log, rows)
        symbols.extend(summarise(rows))
    symbols.update(symbols.table.select("symbol_id", calendar=calendar))
    origins = pl.Series("origin", list(origin_ids), pl.String).to_frame()
    database.insert(
        "origins",
        origins.with_columns(
            origin_id=pl.int_range(pl.len()),
            document="origin",
            modified=int(known_at.timestamp() * 1e9),
            run_id=pl.lit(""),
            # So that the source can still change the calendar that it gave.
            calendar=pl.Series(map(origin_calendars.get, origin_ids), dtype=pl.String),
        ),
    )
    symbols.register(rejected["symbol"].drop_nulls())
    for table, rows in (("rejected_prices", rejected), ("price_revisions", revisions)):
        database.insert(table, rows)
        log.table_changed(table)
    price_writes.cluster_recent_rows(log)
    symbols.save(log)
    log.write()
