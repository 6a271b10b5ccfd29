"""Taking back prices that came from reading a file under settings that have since been mended."""

from datetime import date

import polars as pl

from warehouse.restatement.transaction import Transaction
from warehouse.store import rewrite
from warehouse.store.rows import filled_columns, in_groups, ordered, select_prices


def withdraw(work: Transaction, symbols: pl.DataFrame, delivered: pl.DataFrame | None) -> None:
    """Remove these symbols' rows from the earlier reading, unless `delivered` has their dates."""
    spans = work.origins.stored_of(work.intake.misread).select(
        "origin_id", "first_date", "last_date"
    )
    for group in in_groups(symbols.filter(pl.col("n_prices") > 0), pl.col("n_prices")):
        ids = group["symbol_id"]
        stored = select_prices(work.database, ids, ["origin_id", "loose", *filled_columns(group)])
        misread = stored.join(spans, on="origin_id").filter(
            pl.col("date").is_between("first_date", "last_date")
        )
        if delivered is not None:
            confirmed = misread.join(delivered, on=rewrite.KEY, how="semi")
            if "adj_close" in misread.columns and "adj_close" not in delivered.columns:
                confirmed = confirmed.filter(pl.col("adj_close").is_null())
            misread = misread.join(confirmed, on=rewrite.KEY, how="anti")
        if misread.is_empty():
            continue
        rewrite.delete(work.database, work.journal, misread)
        left = stored.join(misread, on=rewrite.KEY, how="anti")
        work.symbols.recount(ids, ordered(left, left["symbol_id"].to_numpy()))
        firsts = misread.group_by("symbol_id").agg(pl.min("date"))
        work.journal.returns_changed(
            firsts.with_columns(symbol=work.symbols.names(firsts["symbol_id"]))
        )
        # Other files may hold the same days, and must get the chance to supply them.
        work.database.run("UPDATE documents SET reread_on = $now WHERE NOT live", now=date.min)
        work.added.withdrew = True
