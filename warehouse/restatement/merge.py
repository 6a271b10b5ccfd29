"""Merging one delivery: validate it, spool it, then store it in groups of symbols."""

from datetime import date

import numpy as np
import polars as pl

from schemas.delivery import IngestResult
from schemas.price_columns import VALUE_COLUMNS
from schemas.price_rules import DAYS_AHEAD, split_duplicates
from schemas.price_validation import validate_prices
from warehouse.restatement.additions import split_additions
from warehouse.restatement.amendments import derive
from warehouse.restatement.dropped_rows import wrong_rows
from warehouse.restatement.held_days import HeldDay, with_newest, wrong_days
from warehouse.restatement.merge_state import MergeState
from warehouse.restatement.reconcile import correct_bars, reconcile
from warehouse.restatement.rejections import replace_rejections
from warehouse.restatement.withdrawal import withdraw_misread, withdraw_wrong
from warehouse.restatement.withheld import UNDONE
from warehouse.store import price_writes
from warehouse.store.price_rows import date_ranges, in_groups, ordered, spans
from warehouse.store.spool import Spool
from warehouse.store.symbols import summarise


def merge_delivery(merge: MergeState, spool: Spool, today: date) -> IngestResult:
    """Validate and merge a delivery, inside the caller's transaction."""
    newest = None
    for raw in merge.delivery.chunks:
        newest = with_newest(newest, raw, today + DAYS_AHEAD)
        accepted, rejected = validate_prices(raw, today, merge.source.allow_non_positive)
        merge.rejected.append(rejected)
        for origin in rejected["origin"].unique(maintain_order=True):
            merge.origins.note(origin)
        if accepted.height:
            spool.add(merge.withheld.mark(_with_origin_ids(merge, accepted)))
    merge.withheld.forget_mended()

    delivered = spool.symbols()
    named = pl.concat([delivered["symbol"], *(rows["symbol"] for rows in merge.rejected)])
    named = named.filter(named.str.len_bytes() > 0)
    merge.symbols.register(named)
    symbols = merge.symbols.delivered()
    held = (
        []
        if merge.reread or newest is None
        else list(wrong_days(merge.database, newest, symbols, merge.source.calendar))
    )
    # Settings that let no row through are mistaken, and say nothing against the stored prices.
    if merge.new_layout and delivered.height:
        withdraw_misread(merge, symbols.join(delivered, on="symbol", how="anti"), None)
    plan = delivered.join(symbols, on="symbol", maintain_order="left")
    merge.result.left_gap = (plan["delivered_from"] > plan["last_date"]).fill_null(True).any()
    days_shared = (pl.col("last_date") - pl.col("delivered_from")).dt.total_days() + 1
    stored_rows = days_shared.clip(0, pl.col("n_prices")).fill_null(0)
    # A renamed symbol's names may lie in different batches, and are reconciled together.
    renamed = symbols.filter(pl.col("shown_as").is_not_null(), pl.col("shown_as").is_duplicated())
    is_renamed, waiting = pl.col("symbol_id").is_in(renamed["symbol_id"].implode()), []
    for batch in in_groups(plan, pl.max_horizontal("n_rows", stored_rows)):
        rows = _admitted(merge, batch, spool.take(batch["symbol"]), held)
        if (later := rows.filter(is_renamed)).height:
            waiting.append(later)
            rows = rows.filter(~is_renamed)
        _merge_batch(merge, batch, rows)
    if waiting:
        reconcile(merge, pl.concat(waiting, how="diagonal"))
    withdraw_wrong(merge, wrong_rows(merge, spool, delivered))

    rejected = _relabelled(merge, pl.concat(merge.rejected), held)
    replace_rejections(merge, rejected)
    _set_calendars(merge, named)
    _set_sources(merge, delivered)
    _remember_documents(merge, rejected)
    merge.origins.save(merge.log, merge.refused)
    errors, added = derive(merge.log, merge.symbols, merge.origins)
    merge.result.errors += errors
    merge.result.prices_added += added
    price_writes.cluster_recent_rows(merge.log)
    merge.symbols.save(merge.log)
    merge.log.write()
    return merge.result


def _with_origin_ids(merge: MergeState, rows: pl.DataFrame) -> pl.DataFrame:
    """The rows without their empty columns, and with an id in place of their origin."""
    names, starts, lengths = spans(rows["origin"])
    firsts, lasts = date_ranges(rows["date"], starts)
    finals = rows.select("symbol", "date")[starts + lengths - 1].rows()
    ids = [merge.origins.note(*span) for span in zip(names, firsts, lasts, finals, strict=True)]
    optional = [name for name in (*VALUE_COLUMNS, "text") if name in rows.columns]
    empty = [name for name in optional if rows[name].null_count() == rows.height]
    origin_id = np.repeat(np.array(ids, np.int32), lengths)
    return rows.drop("origin", *empty).with_columns(origin_id=origin_id)


def _admitted(
    merge: MergeState, batch: pl.DataFrame, rows: pl.DataFrame, held: list[HeldDay]
) -> pl.DataFrame:
    """The batch's rows in order, without those that are rejected or held back."""
    rows = ordered(rows, rows["rank"].to_numpy())
    rows = rows.with_columns(symbol_id=batch["symbol_id"].gather(rows["rank"]))
    rows, conflicting = split_duplicates(rows, ["rank", "date", "origin_id"])
    merge.reject(conflicting, "conflicting_duplicate")
    if merge.misread:
        withdraw_misread(merge, batch, rows)
    rows, withheld = merge.withheld.split(rows)
    merge.reject(withheld, pl.col("withheld"))
    for reason, day, origins in held:
        ids = [merge.origins.note(origin) for origin in origins]
        is_held = (pl.col("date") == day) & pl.col("origin_id").is_in(ids)
        merge.withheld.add(rows.filter(is_held), reason)
        merge.reject(rows.filter(is_held), reason)
        rows = rows.filter(~is_held)
    return rows


def _merge_batch(merge: MergeState, batch: pl.DataFrame, rows: pl.DataFrame) -> None:
    additions, bars, restated = split_additions(
        merge.database, rows, batch, _guessed(merge, batch, rows)
    )
    if bars.height:
        correct_bars(merge, bars)
    if additions.height:
        price_writes.append(merge.log, additions)
        merge.symbols.extend(summarise(additions))
        merge.result.prices_added += merge.shown(additions)
    if restated.height:
        reconcile(merge, restated)


def _relabelled(merge: MergeState, rejected: pl.DataFrame, held: list[HeldDay]) -> pl.DataFrame:
    """Zeros that were held back or undone are listed as such, and so count against no symbol."""
    is_zero = pl.col("reason") == "non_positive"
    if rejected.filter(is_zero).is_empty():
        return rejected
    gaps = merge.withheld.undone_gaps()
    undone = gaps.select(
        pl.struct(
            origin=merge.origins.names(gaps["origin_id"]),
            symbol=merge.symbols.names(gaps["symbol_id"]),
            date="date",
        )
    ).to_series()
    cases = [(UNDONE, pl.struct("origin", "symbol", "date").is_in(undone.implode()))]
    cases += [
        (reason, (pl.col("date") == day) & pl.col("origin").is_in(origins.implode()))
        for reason, day, origins in held
    ]
    reasons = (pl.when(is_zero & case).then(pl.lit(reason)) for reason, case in cases)
    return rejected.with_columns(reason=pl.coalesce(*reasons, "reason"))


def _guessed(merge: MergeState, batch: pl.DataFrame, rows: pl.DataFrame) -> pl.Series:
    """The ranks of symbols taken from a file's name, which must agree with other prices."""
    guessed = batch["symbol"].is_in(list(merge.delivery.guessed_symbols))
    if not guessed.any():
        return rows["rank"].clear()
    rank, origin = pl.col("rank"), pl.col("origin_id")
    starts = ((rank != rank.shift()) | (origin != origin.shift())).fill_null(True)
    pairs = rows.select(rank, origin).filter(starts).unique()
    accepted_before = merge.origins.earlier.drop_nulls("earliest_date")["origin_id"]
    newcomer = ~pairs["origin_id"].is_in(accepted_before.implode())
    has_prices = batch["n_prices"].gather(pairs["rank"]) > 0
    shared = pairs["rank"].is_duplicated() | (has_prices & newcomer)
    return pairs["rank"].filter(guessed.gather(pairs["rank"]) & shared)


def _set_calendars(merge: MergeState, named: pl.Series) -> None:
    """A source fills in a missing calendar, and replaces only the one that it gave itself."""
    calendar = merge.source.calendar
    earlier = merge.origins.earlier
    own = pl.col("calendar").is_null() | pl.col("calendar").is_in(earlier["calendar"].implode())
    changed = merge.symbols.delivered().filter(
        pl.col("symbol").is_in(named.implode()), own, pl.col("calendar").ne_missing(calendar)
    )
    merge.symbols.update(changed.select("symbol_id", calendar=pl.lit(calendar, pl.String)))


def _set_sources(merge: MergeState, delivered: pl.DataFrame) -> None:
    reached = (
        merge.symbols.delivered()
        .join(delivered, on="symbol")
        .filter(pl.col("delivered_to") == pl.col("last_date"))
    )
    merge.symbols.update(reached.select("symbol_id", source=pl.lit(merge.source.label)))


def _remember_documents(merge: MergeState, rejected: pl.DataFrame) -> None:
    due = (
        rejected.filter(reason="future_date")
        .join(merge.origins.frame(), on="origin")
        .group_by(name="document")
        .agg(reread_on=pl.min("date") - DAYS_AHEAD)
    )
    documents = merge.documents.update(due, on="name")
    refused = pl.col("name").is_in([merge.origins[each].document for each in merge.refused])
    reread_on = pl.when(refused).then(date.min).otherwise("reread_on")
    gave_rows = merge.database.query(
        "SELECT name FROM documents old JOIN new USING (name, layout) WHERE old.empty IS NOT TRUE "
        "UNION SELECT document FROM delivered",
        new=documents,
        delivered=merge.origins.frame(),
    )
    empty = ~pl.col("name").is_in(gave_rows["name"].implode())
    documents = documents.with_columns(reread_on=reread_on, empty=empty)
    merge.database.upsert("documents", documents, "name")
