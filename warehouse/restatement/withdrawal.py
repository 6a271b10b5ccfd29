"""Taking out prices that a file has taken back, or that were read from it with wrong settings."""

import polars as pl

from schemas.price_columns import VALUE_COLUMNS
from warehouse.restatement.merge_state import MergeState
from warehouse.store import price_writes
from warehouse.store.price_rows import in_groups, stored_rows
from warehouse.store.price_writes import KEY
from warehouse.store.tables import REREAD_FILES


def withdraw_misread(
    merge: MergeState, symbols: pl.DataFrame, delivered: pl.DataFrame | None
) -> None:
    """Remove these symbols' misread rows, unless `delivered` has their dates."""
    spans = merge.origins.earlier.filter(pl.col("origin_id").is_in(list(merge.misread)))
    for group in in_groups(symbols.filter(pl.col("n_prices") > 0), pl.col("n_prices")):
        stored = stored_rows(merge.database, group)
        misread = stored.join(spans, on="origin_id").filter(
            pl.col("date").is_between("first_date", "last_date")
        )
        if delivered is not None:
            confirmed = misread.join(delivered, on=KEY, how="semi")
            lacks_adjusted = "adj_close" in misread.columns and "adj_close" not in delivered.columns
            if lacks_adjusted and merge.new_layout:
                confirmed = confirmed.filter(pl.col("adj_close").is_null())
            misread = misread.join(confirmed, on=KEY, how="anti")
        _withdraw(merge, misread.select(stored.columns))


def withdraw_wrong(merge: MergeState, keys: pl.DataFrame) -> None:
    """Remove rows that their file has taken back, and keep them on record."""
    if keys.is_empty():
        return
    old = price_writes.with_keys(merge.database, keys)
    restored = _withdraw(merge, old)
    rows = old.join(restored, on=KEY, how="left", suffix="_new").sort(KEY)
    merge.record(
        rows.select(
            symbol=merge.symbols.names(rows["symbol_id"]),
            date="date",
            old_close="close",
            new_close="close_new",
            old_adj_close="adj_close",
            new_adj_close="adj_close_new",
            source=merge.origins.names(rows["origin_id"]),
        )
    )
    merge.database.insert(
        "sent_prices", keys.with_columns(run_number=merge.log.run_number)
    )  # without a close, so that an undone withdrawal is not made again


def _withdraw(merge: MergeState, rows: pl.DataFrame) -> pl.DataFrame:
    """Delete stored rows. Returns the prices that they had overruled, which come back."""
    if rows.is_empty():
        return rows
    price_writes.delete(merge.log, rows)
    values = ", ".join(VALUE_COLUMNS)
    restored = merge.database.query(
        f"SELECT DISTINCT ON (symbol_id, date) symbol_id, origin_id, date, {values} "
        "FROM overruled SEMI JOIN withdrawn USING (symbol_id, date) "
        "LEFT JOIN (SELECT origin_id, modified FROM origins) USING (origin_id) "
        "ORDER BY symbol_id, date, modified DESC",
        withdrawn=rows.select(KEY),
    )
    if restored.height:
        price_writes.append(merge.log, restored)
        merge.log.delete("overruled", restored.select(*KEY, "origin_id"))
    merge.symbols.recount_stored(merge.symbols.table[rows["symbol_id"].unique().sort()])
    # Other files may hold the same days, and must get the chance to supply them.
    merge.database.run(
        f"{REREAD_FILES} AND name IN "
        "(SELECT document FROM origins JOIN days ON date BETWEEN first_date AND last_date)",
        days=rows.select("date").unique(),
    )
    merge.result.withdrew = True
    return restored
