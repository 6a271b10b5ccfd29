"""Merging the symbols whose delivered rows change, or may contradict, their stored history."""

from copy import deepcopy
from datetime import date
from functools import cache

import numpy as np
import polars as pl

from schemas.errors import VolmillError
from schemas.price_columns import BAR_COLUMNS
from schemas.tables.prices import PriceRevisions
from warehouse.restatement.comparison import DAYS_FOR_ANOTHER_SERIES, Flags
from warehouse.restatement.contradictions import contradiction, false_return
from warehouse.restatement.corrections import OVERRULED_COLUMNS, Restatement
from warehouse.restatement.history import History, Indices, frame_of, slices
from warehouse.restatement.merge_state import MergeState
from warehouse.store import price_writes
from warehouse.store.price_rows import among, in_groups, stored_rows
from warehouse.store.symbols import is_removed, summarise


def reconcile(merge: MergeState, rows: pl.DataFrame) -> None:
    """Merge rows, grouped by symbol and in date order, into those symbols' whole histories."""
    symbols = merge.symbols.table[rows["symbol_id"].unique().sort()]
    for group in in_groups(symbols, pl.col("n_prices") + 1):
        ids = group["symbol_id"]
        stored = stored_rows(merge.database, group)
        delivered = rows.filter(pl.col("symbol_id").is_in(ids.implode()))
        overruled = merge.database.query(
            "SELECT * REPLACE (coalesce(sent_close, close) AS sent_close) FROM overruled "
            f"WHERE {among(ids)} ORDER BY symbol_id"
        )
        restatements, lost_rows = _restate_all(merge, stored, overruled, delivered)
        _write(merge, stored, delivered, restatements)
        _write_overruled(merge, overruled, restatements)
        merge.reject(delivered[lost_rows], "superseded")


def correct_bars(merge: MergeState, rows: pl.DataFrame) -> None:
    """Store rows that differ from their origin's stored ones in BAR_COLUMNS alone.

    Vendors revise yesterday's volume for most symbols, which must not cost their whole histories.
    """
    old = price_writes.with_keys(merge.database, rows)
    bars = rows.select(*price_writes.KEY, *(name for name in BAR_COLUMNS if name in rows.columns))
    new = old.drop("run_number", "recent").update(bars, on=price_writes.KEY)
    _replace(merge, old, new, rows)
    digest = pl.col("digest") ^ summarise(old)["digest"]
    merge.symbols.extend(summarise(new).with_columns(digest, n_prices=pl.lit(0, pl.Int64)))


def _restate_all(
    merge: MergeState, stored: pl.DataFrame, overruled: pl.DataFrame, delivered: pl.DataFrame
) -> tuple[dict[int, Restatement], list[int]]:
    """Each symbol's restatement, and the delivered rows that lost to a newer origin's."""

    @cache
    def first_day(origin_id: int) -> int:
        before = merge.origins.before(origin_id)
        return (((before and before.first_date) or date.min) - date(1970, 1, 1)).days

    histories, deliveries = History.of(stored), History.of(delivered)
    losers = History.of(overruled, OVERRULED_COLUMNS)
    stored_spans, loser_spans = slices(stored), slices(overruled)
    restatements, lost_rows = {}, []
    for symbol_id, span in slices(delivered).items():
        restatement = Restatement(
            histories[stored_spans.get(symbol_id, slice(0))],
            merge.origins.overrides,
            losers[loser_spans.get(symbol_id, slice(0))],
            first_day,
        )
        symbol, incoming = merge.symbols.table["symbol"][symbol_id], deliveries[span]
        removed = merge.symbols.table["removed"][symbol_id]
        for part in _parts(merge, symbol, restatement.history, incoming):
            restatement, lost = _restate(merge, symbol, removed, restatement, incoming[part])
            lost_rows.extend((span.start + part[lost]).tolist())
        restatements[symbol_id] = restatement
    return restatements, lost_rows


def _parts(merge: MergeState, symbol: str, stored: History, incoming: History) -> list[Indices]:
    """The rows of each origin, oldest download first."""
    ids, origin_of, sizes = np.unique(incoming.origins, return_inverse=True, return_counts=True)
    _, day_of, claims = np.unique(incoming.days, return_inverse=True, return_counts=True)
    # Thousands of one-day files that nothing contradicts can be applied at once.
    alone = (sizes[origin_of] == 1) & (claims[day_of] == 1) & ~np.isin(incoming.days, stored.days)
    alone &= symbol not in merge.delivery.guessed_symbols
    turns = [merge.origins[each] for each in ids[np.unique(origin_of[~alone])].tolist()]
    turns.sort(key=lambda origin: (origin.last_date, origin.modified, origin.origin))
    parts = [np.flatnonzero(incoming.origins == origin.origin_id) for origin in turns]
    return [*parts, np.flatnonzero(alone)] if alone.any() else parts


def attempt(
    before: Restatement,
    incoming: History,
    at: Indices,
    shared: Indices,
    *,
    guessed: bool,
    may_rebase: bool = True,
    may_mend: bool = True,
) -> tuple[Restatement, Flags] | str:
    """A copy with the rows taken in, and which of them lost; or why they are another series.

    They are judged where stored row `at[i]` has the date of incoming row `shared[i]`.
    """
    stored = before.history
    if why := contradiction(stored, incoming, at, shared, guessed=guessed, may_mend=may_mend):
        return why
    after = deepcopy(before, {id(before.overrides): before.overrides})  # not the origins
    lost = after.apply(deepcopy(incoming), may_rebase=may_rebase)
    if len(at) and after.longest_dispute >= DAYS_FOR_ANOTHER_SERIES:
        return false_return(after.history, stored, incoming) or (after, lost)
    return after, lost


def _restate(
    merge: MergeState, symbol: str, removed: str | None, before: Restatement, incoming: History
) -> tuple[Restatement, Flags]:
    """Take in one origin's rows, unless they are refused. Also returns those that lost."""
    stored, origin = before.history, merge.origins[int(incoming.origins[0])]
    misread, guessed = origin.origin_id in merge.misread, symbol in merge.delivery.guessed_symbols
    at, shared = before.overlap(incoming)
    judged = ~is_removed(stored.dates[at], removed)
    if misread:
        judged &= stored.origins[at] != origin.origin_id
    at, shared = at[judged], shared[judged]
    # A file that continues itself need not come near, nor one that follows removed prices.
    continues = not len(at) and (
        not len(stored)
        or origin.origin_id in stored.origins
        or is_removed(stored.dates, removed).any()
    )
    why = attempt(
        before, incoming, at, shared, guessed=guessed and not continues, may_rebase=not misread
    )
    if not isinstance(why, str):
        return why

    owner = merge.origins[int(stored.origins[at[-1] if len(at) else -1])].origin
    earlier = "an earlier version of it" if owner == origin.origin else owner
    remedy = (
        'The symbol comes from the file\'s name: rename the file, or set symbol = "..." for it.'
        if guessed
        else "Give one of the two another symbol, or leave its rows out of the source."
    )
    message = (
        f'{origin.origin}: its "{symbol}" is another series than the "{symbol}" from {earlier}: '
        f"{why}.\n{remedy} These prices were not stored."
    )
    merge.refuse(origin, VolmillError(message))
    return before, np.zeros(len(incoming), bool)


def _replace(merge: MergeState, old: pl.DataFrame, new: pl.DataFrame, sent: pl.DataFrame) -> None:
    written = price_writes.replace(merge.log, old, new)
    merge.log.insert("sent_prices", sent.join(written, on=price_writes.KEY, how="semi"))


def _write(
    merge: MergeState,
    stored: pl.DataFrame,
    delivered: pl.DataFrame,
    restatements: dict[int, Restatement],
) -> None:
    ids = pl.Series("symbol_id", list(restatements), pl.Int32)
    rows = frame_of({key: each.history for key, each in restatements.items()})
    _replace(merge, stored, rows, delivered)
    merge.symbols.recount(ids, rows)
    merge.result.prices_added += merge.shown(rows) - merge.shown(stored)

    revisions = []
    for symbol_id, each in restatements.items():
        symbol = merge.symbols.table["symbol"][symbol_id]
        if each.rebased:
            merge.result.rebased.add(symbol)
        revisions += [
            (symbol, *revision, merge.origins[int(origin_id)].origin)
            for *revision, origin_id in each.revisions
        ]
    day = pl.col("date").cast(pl.Date)
    if revisions:
        names = PriceRevisions.polars_schema().names()[:-1]
        merge.record(pl.DataFrame(revisions, names, orient="row").with_columns(day).fill_nan(None))


def _write_overruled(
    merge: MergeState, old: pl.DataFrame, restatements: dict[int, Restatement]
) -> None:
    new = frame_of({key: each.overruled for key, each in restatements.items()}, OVERRULED_COLUMNS)
    old = old.select(new.columns)
    gone = old.join(new, on=new.columns, how="anti", nulls_equal=True)
    merge.log.delete("overruled", gone.select(*price_writes.KEY, "origin_id"))
    merge.log.insert("overruled", new.join(old, on=new.columns, how="anti", nulls_equal=True))
