"""Merging the symbols whose delivered rows change, or may contradict, their stored history."""

from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy

import numpy as np
import polars as pl

from schemas.errors import VolmillError
from schemas.tables.prices import PriceRevisions
from warehouse.restatement.comparison import DAYS_FOR_ANOTHER_SERIES, Flags
from warehouse.restatement.contradictions import contradiction, false_return
from warehouse.restatement.corrections import Restatement
from warehouse.restatement.history import History, Indices
from warehouse.restatement.merge_state import MergeState
from warehouse.store import price_writes
from warehouse.store.price_rows import among, in_groups, spans, stored_rows


def reconcile(merge: MergeState, rows: pl.DataFrame) -> None:
    """Merge rows, grouped by symbol and in date order, into those symbols' whole histories."""
    symbols = merge.symbols.table[rows["symbol_id"].unique().sort()]
    for group in in_groups(symbols, pl.col("n_prices") + 1):
        ids = group["symbol_id"]
        stored = stored_rows(merge.database, group)
        delivered = rows.filter(pl.col("symbol_id").is_in(ids.implode()))
        restatements, lost_rows = _restate_all(merge, stored, delivered)
        _write(merge, stored, restatements)
        merge.reject(delivered[lost_rows], "superseded")


def _restate_all(
    merge: MergeState, stored: pl.DataFrame, delivered: pl.DataFrame
) -> tuple[dict[int, Restatement], list[int]]:
    """Each symbol's restatement, and the delivered rows that lost to a newer origin's."""
    overruled: dict[int, dict[tuple[int, int], float]] = defaultdict(dict)
    for symbol_id, origin_id, day, close in merge.database.query(
        "SELECT symbol_id, origin_id, date - DATE '1970-01-01', close FROM overruled "
        f"WHERE {among(delivered['symbol_id'])}"
    ).iter_rows():
        overruled[symbol_id][origin_id, day] = close
    histories, deliveries = History.of(stored), History.of(delivered)
    stored_spans = _slices(stored)
    restatements, lost_rows = {}, []
    for symbol_id, span in _slices(delivered).items():
        restatement = Restatement(
            histories[stored_spans.get(symbol_id, slice(0))],
            overruled[symbol_id],
            lambda one, other: merge.origins[one].overrides(merge.origins[other]),
        )
        symbol, incoming = merge.symbols.table["symbol"][symbol_id], deliveries[span]
        for part in _parts(merge, symbol, restatement.history, incoming):
            restatement, lost = _restate(merge, symbol, restatement, incoming[part])
            lost_rows.extend((span.start + part[lost]).tolist())
        restatements[symbol_id] = restatement
    return restatements, lost_rows


def _slices(rows: pl.DataFrame) -> dict[int, slice]:
    return {key: slice(at, at + n) for key, at, n in zip(*spans(rows["symbol_id"]), strict=True)}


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


def _restate(
    merge: MergeState, symbol: str, before: Restatement, incoming: History
) -> tuple[Restatement, Flags]:
    """Take in one origin's rows, unless they are refused. Also returns those that lost."""
    stored, origin = before.history, merge.origins[int(incoming.origins[0])]
    misread, guessed = origin.origin_id in merge.misread, symbol in merge.delivery.guessed_symbols
    at, shared = before.overlap(incoming)
    if misread:
        others = stored.origins[at] != origin.origin_id
        at, shared = at[others], shared[others]
    continues_itself = not len(at) and (not len(stored) or origin.origin_id in stored.origins)
    why = None if continues_itself else contradiction(stored, incoming, at, shared, guessed=guessed)
    if why is None:
        after = deepcopy(before)
        lost = after.apply(deepcopy(incoming), may_rebase=not misread)
        if len(at) and after.longest_dispute >= DAYS_FOR_ANOTHER_SERIES:
            why = false_return(after.history, stored, incoming)
        if why is None:
            return after, lost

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


def _write(merge: MergeState, stored: pl.DataFrame, restatements: dict[int, Restatement]) -> None:
    ids = pl.Series("symbol_id", list(restatements), pl.Int32)
    histories = [each.history for each in restatements.values()]
    rows = History.joined(histories).frame()
    rows = rows.with_columns(symbol_id=np.repeat(ids.to_numpy(), [len(h) for h in histories]))
    price_writes.replace(merge.log, stored, rows)
    merge.symbols.recount(ids, rows)
    merge.result.prices_added += rows.height - stored.height

    changes, claims, revisions = [], [], []
    for symbol_id, each in restatements.items():
        symbol = merge.symbols.table["symbol"][symbol_id]
        if each.rebased:
            merge.result.rebased.add(symbol)
        if each.changed_days:
            changes.append((symbol, int(min(each.changed_days))))
        claims += [(symbol_id, *key, close) for key, close in each.newly_overruled.items()]
        revisions += [
            (symbol, *revision, merge.origins[int(origin_id)].origin, merge.run_id)
            for *revision, origin_id in each.revisions
        ]
    merge.log.returns_changed(_frame(changes, ["symbol", "date"]))
    claimed = _frame(claims, ["symbol_id", "origin_id", "date", "close"])
    merge.database.upsert("overruled", claimed, "symbol_id", "origin_id", "date")
    if revisions:
        revised = _frame(revisions, PriceRevisions.polars_schema().names())
        merge.database.insert("price_revisions", PriceRevisions.checked(revised.fill_nan(None)))
        merge.log.table_changed("price_revisions")
        merge.result.prices_revised += len(revisions)


def _frame(rows: Sequence[tuple[object, ...]], names: list[str]) -> pl.DataFrame:
    frame = pl.DataFrame(rows, names, orient="row")
    return frame.with_columns(pl.col("date").cast(pl.Date))
