"""Removing prices that were read from a file with layout settings that have since changed."""

import polars as pl

from warehouse.restatement.merge_state import MergeState
from warehouse.store import price_writes
from warehouse.store.price_rows import in_groups, ordered, stored_rows
from warehouse.store.tables import REREAD_FILES


def withdraw(merge: MergeState, symbols: pl.DataFrame, delivered: pl.DataFrame | None) -> None:
    """Remove these symbols' misread rows, unless `delivered` has their dates."""
    spans = merge.origins.earlier.filter(pl.col("origin_id").is_in(list(merge.misread)))
    for group in in_groups(symbols.filter(pl.col("n_prices") > 0), pl.col("n_prices")):
        ids = group["symbol_id"]
        stored = stored_rows(merge.database, group)
        misread = stored.join(spans, on="origin_id").filter(
            pl.col("date").is_between("first_date", "last_date")
        )
        if delivered is not None:
            confirmed = misread.join(delivered, on=price_writes.KEY, how="semi")
            if "adj_close" in misread.columns and "adj_close" not in delivered.columns:
                confirmed = confirmed.filter(pl.col("adj_close").is_null())
            misread = misread.join(confirmed, on=price_writes.KEY, how="anti")
        if misread.is_empty():
            continue
        price_writes.delete(merge.log, misread)
        left = stored.join(misread, on=price_writes.KEY, how="anti")
        merge.symbols.recount(ids, ordered(left, left["symbol_id"].to_numpy()))
        firsts = misread.group_by("symbol_id").agg(pl.min("date"))
        merge.log.returns_changed(
            firsts.with_columns(symbol=merge.symbols.names(firsts["symbol_id"]))
        )
        # Other files may hold the same days, and must get the chance to supply them.
        merge.database.run(REREAD_FILES)
        merge.result.withdrew = True
