"""Sorting a batch's rows into plain additions, repetitions, and symbols that need a closer look."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from schemas.acceptance import NOISE, PRICE_COLUMNS, split_duplicates
from warehouse.store.database import VALUES, Database
from warehouse.store.rows import row_keys, select_prices
from warehouse.store.symbols import is_unadjusted


def triage(
    database: Database, rows: pl.DataFrame, batch: pl.DataFrame, doubtful: pl.Series
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows that can simply be appended, and all rows of the symbols that cannot.

    `rows` are sorted by `member`, their symbol's index in `batch`, and by date. `doubtful` are
    members that are already known to need the closer look.
    """
    single, disputed = split_duplicates(rows, ["member", "date"])
    keys = row_keys(single["member"].to_numpy(), single["date"])
    is_new = np.ones(single.height, bool)
    closer = [doubtful, disputed["member"], _at_joints(single, batch)]
    for stored in _stored_in_span(database, batch, [n for n in VALUES if n in rows.columns]):
        stored_keys = row_keys(stored["member"].to_numpy(), stored["date"])
        at = np.minimum(np.searchsorted(keys, stored_keys), len(keys) - 1)
        shared = keys[at] == stored_keys
        is_new[at[shared]] = False
        closer.append(_restated(stored.filter(shared), single[at[shared]]))
    members = pl.concat([each.cast(pl.Int32) for each in closer]).unique().implode()
    in_doubt = pl.col("member").is_in(members)
    if not is_new.all():
        single = single.filter(is_new)
    if members.list.len().item() == 0:
        return single, rows.clear()
    return single.filter(~in_doubt), rows.filter(in_doubt)


def _stored_in_span(
    database: Database, batch: pl.DataFrame, columns: list[str]
) -> Iterator[pl.DataFrame]:
    overlapping = batch.with_row_index("member").filter(
        pl.col("delivered_from") <= pl.col("last_date"),
        pl.col("delivered_to") >= pl.col("first_date"),
    )
    # One symbol's full history must not make the others' be read too.
    depth = (pl.col("last_date") - pl.col("delivered_from")).dt.total_days() + 16
    for group in overlapping.with_columns(depth=depth.log(4).floor()).partition_by("depth"):
        first, last = group.select(pl.min("delivered_from"), pl.max("delivered_to")).row(0)
        stored = select_prices(database, group["symbol_id"], columns, first, last)
        yield stored.with_columns(
            member=pl.col("symbol_id").replace_strict(group["symbol_id"], group["member"])
        )


def _restated(old: pl.DataFrame, new: pl.DataFrame) -> pl.Series:
    """The members whose rows say anything that the stored ones do not."""
    news = pl.repeat(False, new.height, eager=True)
    for name in VALUES:
        if name in new.columns:
            news |= old[name].is_null() & new[name].is_not_null()
            if name in (*PRICE_COLUMNS, "split", "dividend"):
                news |= ((new[name] - old[name]).abs() > NOISE * old[name].abs()).fill_null(False)
    return new["member"].filter(news)


def _at_joints(rows: pl.DataFrame, batch: pl.DataFrame) -> pl.Series:
    """The members where one download may end, unadjusted, and an adjusted one begin."""
    if "adj_close" not in rows.columns or rows.is_empty():
        return rows["member"].clear()
    members, origins = rows["member"].to_numpy(), rows["origin_id"].to_numpy()
    breaks = np.flatnonzero((members[1:] != members[:-1]) | (origins[1:] != origins[:-1]))
    starts, ends = rows[np.append(0, breaks + 1)], rows[np.append(breaks, rows.height - 1)]
    stored, member = batch[starts["member"]], starts["member"]
    adjusted = starts["adj_close"] < starts["close"] * (1 - NOISE)
    unadjusted = is_unadjusted(ends)
    among_delivered = adjusted & unadjusted.shift() & (member == member.shift())
    after = adjusted & stored["ends_unadjusted"] & (stored["delivered_from"] > stored["last_date"])
    before = unadjusted & (stored["delivered_to"] < stored["first_date"])
    return member.filter(among_delivered | after | before)
