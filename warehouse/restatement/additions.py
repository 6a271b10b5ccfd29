"""Telling plain additions from rows that repeat or change the stored prices."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from schemas.price_columns import BAR_COLUMNS, NOISE, VALUE_COLUMNS
from schemas.price_rules import split_duplicates
from warehouse.restatement.comparison import Flags, differ
from warehouse.store.database import Database
from warehouse.store.price_rows import of_like_depth, row_keys, select_prices
from warehouse.store.symbols import is_unadjusted


def split_additions(
    database: Database, rows: pl.DataFrame, batch: pl.DataFrame, doubtful: pl.Series
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """The rows to append, those that only correct their own bar, and all rows of other symbols.

    `rows` are sorted by `rank`, their symbol's index in `batch`, and by date. `doubtful` are
    the ranks that are already known to need reconciling.
    """
    single, disputed = split_duplicates(rows, ["rank", "date"])
    keys = row_keys(single["rank"].to_numpy(), single["date"])
    is_new, new_bar = np.ones(single.height, bool), np.zeros(single.height, bool)
    to_reconcile = [doubtful, disputed["rank"], _between_downloads(single, batch)]
    values = [name for name in VALUE_COLUMNS if name in rows.columns]
    for stored in _stored_in_span(database, batch, ["origin_id", *values]) if len(keys) else ():
        stored_keys = row_keys(stored["rank"].to_numpy(), stored["date"])
        at = np.minimum(np.searchsorted(keys, stored_keys), len(keys) - 1)
        shared = keys[at] == stored_keys
        is_new[at[shared]] = False
        old, new = stored.filter(shared), single[at[shared]]
        bars = _differ(old, new, [name for name in values if name in BAR_COLUMNS])
        others = _differ(old, new, [name for name in values if name not in BAR_COLUMNS])
        new_bar[at[shared][bars]] = True
        to_reconcile.append(
            new["rank"].filter(others | (bars & (old["origin_id"] != new["origin_id"]).to_numpy()))
        )
    to_reconcile.append(_late_after_rebasing(single, is_new, batch))
    ranks = pl.concat([each.cast(pl.Int32) for each in to_reconcile]).unique().implode()
    in_doubt = pl.col("rank").is_in(ranks)
    bar_rows = single[np.flatnonzero(new_bar)]
    if not is_new.all():
        single = single.filter(is_new)
    if ranks.list.len().item() == 0:
        return single, bar_rows, rows.clear()
    return single.filter(~in_doubt), bar_rows.filter(~in_doubt), rows.filter(in_doubt)


def _stored_in_span(
    database: Database, batch: pl.DataFrame, columns: list[str]
) -> Iterator[pl.DataFrame]:
    overlapping = batch.with_row_index("rank").filter(
        pl.col("delivered_from") <= pl.col("last_date"),
        pl.col("delivered_to") >= pl.col("first_date"),
    )
    days = (pl.col("last_date") - pl.col("delivered_from")).dt.total_days()
    for group in of_like_depth(overlapping, days):
        first, last = group.select(pl.min("delivered_from"), pl.max("delivered_to")).row(0)
        stored = select_prices(database, group["symbol_id"], columns, first, last)
        yield stored.with_columns(
            rank=pl.col("symbol_id").replace_strict(group["symbol_id"], group["rank"])
        )


def _differ(old: pl.DataFrame, new: pl.DataFrame, columns: list[str]) -> Flags:
    """Which rows add to, or differ from, the stored ones in these columns."""
    differs = np.zeros(new.height, bool)
    for name in columns:
        was, now = old[name].to_numpy(), new[name].to_numpy()
        differs |= differ(was, now) | (np.isnan(was) & ~np.isnan(now))
    return differs


def _late_after_rebasing(rows: pl.DataFrame, is_new: Flags, batch: pl.DataFrame) -> pl.Series:
    """The ranks with a new row among the stored ones, which may be on an earlier basis."""
    rebased = batch.with_row_index("rank").filter(
        pl.col("earlier_bases").is_not_null(), pl.col("delivered_from") < pl.col("last_date")
    )
    if rebased.is_empty():
        return rows["rank"].clear()
    new = (
        rows.select(pl.col("rank").cast(pl.UInt32), "date").filter(is_new).join(rebased, on="rank")
    )
    return new.filter(pl.col("date").is_between("first_date", "last_date"))["rank"]


def _between_downloads(rows: pl.DataFrame, batch: pl.DataFrame) -> pl.Series:
    """The ranks at which one download may end, unadjusted, and an adjusted one begin."""
    if "adj_close" not in rows.columns or rows.is_empty():
        return rows["rank"].clear()
    ranks, origins = rows["rank"].to_numpy(), rows["origin_id"].to_numpy()
    breaks = np.flatnonzero((ranks[1:] != ranks[:-1]) | (origins[1:] != origins[:-1]))
    starts, ends = rows[np.append(0, breaks + 1)], rows[np.append(breaks, rows.height - 1)]
    stored, rank = batch[starts["rank"]], starts["rank"]
    adjusted = starts["adj_close"] < starts["close"] * (1 - NOISE)
    unadjusted = is_unadjusted(ends)
    among_delivered = adjusted & unadjusted.shift() & (rank == rank.shift())
    after = adjusted & stored["ends_unadjusted"] & (stored["delivered_from"] > stored["last_date"])
    before = unadjusted & (stored["delivered_to"] < stored["first_date"])
    return rank.filter(among_delivered | after | before)
