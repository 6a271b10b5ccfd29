"""Keeping `rejected_prices` equal to what the newest reading of each origin rejected."""

import polars as pl

from schemas.tables.prices import RejectedPrices
from warehouse.restatement.transaction import Transaction

_IDENTITY = ["source", "symbol", "date", "text", "reason", "occurrence"]


def replace_rejections(work: Transaction, rejected: pl.DataFrame) -> None:
    """Store the delivery's rejections in place of its origins' earlier ones."""
    if work.live:
        # A row's line differs from one reply to the next.
        rejected = rejected.with_columns(line=pl.lit(None, pl.Int64))
    old = work.database.query(
        "SELECT rowid AS row, * FROM rejected_prices WHERE source IN (FROM earlier) ORDER BY rowid",
        earlier=work.origins.earlier.select("origin"),
    )
    if old.is_empty() and rejected.is_empty():
        return
    new = _numbered(rejected.rename({"origin": "source"}))
    old = _numbered(old.join(_out_of_view(work, old, new), on="row", how="anti"))
    fresh = new.join(old, on=_IDENTITY, how="anti", nulls_equal=True)
    gone = old.join(new, on=_IDENTITY, how="anti", nulls_equal=True)
    unmoved = new.join(old, on=[*_IDENTITY, "line"], how="semi", nulls_equal=True)
    if unmoved.height == new.height == old.height:
        return

    first_runs = old.select(*_IDENTITY, "run_id")
    new = new.join(first_runs, on=_IDENTITY, how="left", nulls_equal=True, maintain_order="left")
    new = new.with_columns(pl.col("run_id").fill_null(work.intake.run_id)).drop("occurrence")
    work.database.run(
        "DELETE FROM rejected_prices WHERE rowid IN (FROM old)", old=old.select("row")
    )
    work.database.insert("rejected_prices", RejectedPrices.validate(new))
    work.added.rows_rejected += fresh.height
    work.journal.table_changed("rejected_prices")
    for rows in (fresh, gone):
        work.journal.returns_changed(rows.filter(reason="non_positive"))


def _numbered(rows: pl.DataFrame) -> pl.DataFrame:
    """Tell equal rows apart without their lines, which move when a file grows at the top."""
    return rows.with_columns(occurrence=pl.int_range(pl.len()).over(_IDENTITY[:-1]))


def _out_of_view(work: Transaction, old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """Rejections from before the newest reading begins: a rolling source has not mended those."""
    starts = pl.concat(
        [
            work.origins.frame().select(source="origin", start="first_date"),
            new.select("source", start="date"),
        ]
    )
    starts = starts.group_by("source").agg(pl.min("start"))
    rolling = work.origins.earlier.filter(~pl.col("origin_id").is_in(list(work.misread)))
    return (
        old.join(starts, on="source")
        .join(rolling.select("earliest_date", source="origin"), on="source")
        .filter(
            pl.col("date") < pl.col("start"),
            (pl.col("date") >= pl.col("earliest_date")) | work.live,
        )
        .select("row")
    )
