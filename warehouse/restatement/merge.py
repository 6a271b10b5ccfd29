"""Merging one delivery: spool it, then take it in groups of symbols."""

from dataclasses import asdict
from datetime import date

import numpy as np
import polars as pl

from schemas.acceptance import DAYS_AHEAD, split_duplicates
from warehouse.restatement.reconcile import reconcile
from warehouse.restatement.rejections import replace_rejections
from warehouse.restatement.transaction import Transaction
from warehouse.restatement.triage import triage
from warehouse.restatement.withdrawal import withdraw
from warehouse.store import rewrite
from warehouse.store.database import TABLES, VALUES, Database
from warehouse.store.intake import Added, Intake
from warehouse.store.rows import cluster_loose_rows, in_groups, ordered
from warehouse.store.spool import Spool
from warehouse.store.symbols import summarise


def merge(database: Database, intake: Intake, spool: Spool) -> Added:
    """Merge a delivery, inside the caller's transaction."""
    work = Transaction(database, intake)
    for accepted, rejected in intake.chunks:
        work.rejected.append(rejected)
        for origin in rejected["origin"].unique(maintain_order=True):
            work.origins.note(origin)
        if accepted.height:
            spool.add(_with_origin_ids(work, accepted))

    delivered = spool.symbols().rename(
        {"first_date": "delivered_from", "last_date": "delivered_to"}
    )
    named = pl.concat([delivered["symbol"], *(rows["symbol"] for rows in work.rejected)])
    named = named.filter(named.str.len_bytes() > 0)
    work.symbols.register(named)
    if work.misread:
        withdraw(work, work.symbols.table.join(delivered, on="symbol", how="anti"), None)
    plan = delivered.join(work.symbols.table, on="symbol", maintain_order="left")
    work.added.unjoined = (plan["delivered_from"] > plan["last_date"]).fill_null(True).any()
    days_shared = (pl.col("last_date") - pl.col("delivered_from")).dt.total_days() + 1
    stored_rows = days_shared.clip(0, pl.col("n_prices")).fill_null(0)
    for batch in in_groups(plan, pl.max_horizontal("n_rows", stored_rows)):
        _merge_batch(work, batch, spool.take(batch["symbol"]))

    rejected = pl.concat(work.rejected)
    replace_rejections(work, rejected)
    _set_calendars(work, named)
    if len(moved := cluster_loose_rows(database)):
        work.journal.prices_changed(moved, loose=False)
        work.journal.prices_changed(moved, loose=True)
    _remember_documents(work, rejected)
    work.symbols.save()
    work.origins.save(work.refused)
    work.journal.write(database)
    return work.added


def _with_origin_ids(work: Transaction, rows: pl.DataFrame) -> pl.DataFrame:
    """The rows without the columns that say nothing, and with an id in place of their origin."""
    names, counts = rows["origin"].rle().struct.unnest().select("value", "len")
    lengths = counts.to_numpy().astype(np.int64)
    days, starts = rows["date"].to_physical().to_numpy(), np.cumsum(lengths) - lengths
    firsts, lasts = (
        pl.Series(extreme.reduceat(days, starts)).cast(pl.Date)
        for extreme in (np.minimum, np.maximum)
    )
    ids = [work.origins.note(*span) for span in zip(names, firsts, lasts, strict=True)]
    optional = [name for name in (*VALUES, "text") if name in rows.columns]
    empty = [name for name in optional if rows[name].null_count() == rows.height]
    origin_id = np.repeat(np.array(ids, np.int32), lengths)
    return rows.drop("origin", *empty).with_columns(origin_id=origin_id)


def _merge_batch(work: Transaction, batch: pl.DataFrame, rows: pl.DataFrame) -> None:
    rows = ordered(rows, rows["member"].to_numpy())
    rows = rows.with_columns(symbol_id=batch["symbol_id"].gather(rows["member"]))
    rows, conflicting = split_duplicates(rows, ["member", "date", "origin_id"])
    work.reject(conflicting, "conflicting_duplicate")
    if work.misread:
        withdraw(work, batch, rows)
    additions, restated = triage(work.database, rows, batch, _guessed(work, batch, rows))
    if additions.height:
        rewrite.append(work.database, work.journal, additions)
        summary = summarise(additions)
        work.symbols.extend(summary)
        work.added.prices_added += additions.height
        work.journal.returns_changed(
            summary.select(symbol=work.symbols.names(summary["symbol_id"]), date="first_date")
        )
    if restated.height:
        reconcile(work, restated)


def _guessed(work: Transaction, batch: pl.DataFrame, rows: pl.DataFrame) -> pl.Series:
    """The members that only a file's name ties to other prices."""
    guessed = batch["symbol"].is_in(list(work.intake.guessed_symbols))
    if not guessed.any():
        return rows["member"].clear()
    member, origin = pl.col("member"), pl.col("origin_id")
    starts = ((member != member.shift()) | (origin != origin.shift())).fill_null(True)
    pairs = rows.select(member, origin).filter(starts).unique()
    newcomer = ~pairs["origin_id"].is_in(work.origins.accepted_before().implode())
    has_prices = batch["n_prices"].gather(pairs["member"]) > 0
    shared = pairs["member"].is_duplicated() | (has_prices & newcomer)
    return pairs["member"].filter(guessed.gather(pairs["member"]) & shared)


def _set_calendars(work: Transaction, named: pl.Series) -> None:
    """A source fills in a missing calendar, and replaces only the one that it gave itself."""
    calendar = work.intake.calendar
    earlier = work.origins.earlier
    own = pl.col("calendar").is_null() | pl.col("calendar").is_in(earlier["calendar"].implode())
    changed = work.symbols.table.filter(
        pl.col("symbol").is_in(named.implode()), own, pl.col("calendar").ne_missing(calendar)
    )
    work.symbols.update(changed.select("symbol_id", calendar=pl.lit(calendar, pl.String)))
    work.journal.returns_changed(changed.select("symbol", date="first_date").drop_nulls())


def _remember_documents(work: Transaction, rejected: pl.DataFrame) -> None:
    due = (
        rejected.filter(reason="future_date")
        .join(work.origins.frame(), on="origin")
        .group_by(name="document")
        .agg(reread_on=pl.min("date") - DAYS_AHEAD)
    )
    rows = [asdict(document) for document in work.intake.documents]
    documents = pl.DataFrame(rows, dict(TABLES["documents"])).update(due, on="name")
    refused = pl.col("name").is_in([work.origins[each].document for each in work.refused])
    reread_on = pl.when(refused).then(date.min).otherwise("reread_on")
    work.database.upsert("documents", documents.with_columns(reread_on=reread_on), "name")
