"""Keeping `rejected_prices` equal to what each origin held when it was last read."""

import polars as pl

from schemas.tables.prices import RejectedPrices
from warehouse.restatement.merge_state import MergeState

_IDENTITY = ["source", "symbol", "date", "text", "reason", "occurrence"]


def replace_rejections(merge: MergeState, rejected: pl.DataFrame) -> None:
    """Store the delivery's rejections in place of its origins' earlier ones."""
    if merge.live:
        # A row's line differs from one reply to the next.
        rejected = rejected.with_columns(line=pl.lit(None, pl.Int64))
    old = merge.database.query(
        "SELECT rowid AS row, * FROM rejected_prices WHERE source IN (FROM earlier) ORDER BY rowid",
        earlier=pl.concat(
            each.select("origin") for each in (merge.origins.earlier, merge.origins.frame())
        ),
    )
    if old.is_empty() and rejected.is_empty():
        return
    new = _numbered(rejected.rename({"origin": "source"}))
    old = _numbered(old.join(_before_start(merge, old, new), on="row", how="anti"))
    fresh = new.join(old, on=_IDENTITY, how="anti", nulls_equal=True)
    unmoved = new.join(old, on=[*_IDENTITY, "line"], how="semi", nulls_equal=True)
    if unmoved.height == new.height == old.height:
        return

    first_runs = old.select(*_IDENTITY, "run_id")
    new = new.join(first_runs, on=_IDENTITY, how="left", nulls_equal=True, maintain_order="left")
    new = new.with_columns(pl.col("run_id").fill_null(merge.run_id)).drop("occurrence")
    merge.log.delete("rejected_prices", old.select(rowid="row"))
    merge.log.insert("rejected_prices", RejectedPrices.checked(new))
    merge.result.rows_rejected += fresh.height
    merge.log.table_changed("rejected_prices")


def _numbered(rows: pl.DataFrame) -> pl.DataFrame:
    """Tell equal rows apart without their lines, which move when a file grows at the top."""
    return rows.with_columns(occurrence=pl.int_range(pl.len()).over(_IDENTITY[:-1]))


def _before_start(merge: MergeState, old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """Rejections from before an origin now begins: a rolling source has not mended those."""
    starts = pl.concat(
        [
            merge.origins.frame().select(source="origin", start="first_date"),
            new.select("source", start="date"),
        ]
    )
    starts = starts.group_by("source").agg(pl.min("start"))
    rolling = merge.origins.earlier.filter(~pl.col("origin_id").is_in(list(merge.misread)))
    return (
        old.join(starts, on="source")
        .join(rolling.select("earliest_date", source="origin"), on="source")
        .filter(
            pl.col("date") < pl.col("start"),
            (pl.col("date") >= pl.col("earliest_date")) | merge.live,
        )
        .select("row")
    )
