"""The closer look: symbols whose delivered rows restate, dispute or may not be the stored ones."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from schemas.errors import VolmillError
from schemas.tables.prices import PriceRevisions
from warehouse.restatement.comparison import DAYS_FOR_ANOTHER_SERIES, Flags
from warehouse.restatement.corrections import Restatement, Revision
from warehouse.restatement.history import History, Indices
from warehouse.restatement.identity import contradiction, false_return
from warehouse.restatement.transaction import Transaction
from warehouse.store import rewrite
from warehouse.store.rows import among, filled_columns, in_groups, ordered, select_prices


@dataclass
class _Outcome:
    """What became of a group of symbols."""

    restatements: dict[int, Restatement] = field(default_factory=dict)
    lost_rows: list[int] = field(default_factory=list)


def reconcile(work: Transaction, rows: pl.DataFrame) -> None:
    """Fold rows, grouped by symbol and in date order, into those symbols' whole histories."""
    symbols = work.symbols.table[rows["symbol_id"].unique().sort()]
    for group in in_groups(symbols, pl.col("n_prices") + 1):
        ids = group["symbol_id"]
        columns = ["origin_id", "loose", *filled_columns(group)]
        stored = select_prices(work.database, ids, columns)
        stored = ordered(stored, stored["symbol_id"].to_numpy())
        delivered = rows.filter(pl.col("symbol_id").is_in(ids.implode()))
        outcome = _fold_all(work, stored, delivered)
        _write(work, stored, outcome.restatements)
        work.reject(delivered[outcome.lost_rows], "superseded")


def _fold_all(work: Transaction, stored: pl.DataFrame, delivered: pl.DataFrame) -> _Outcome:
    overruled: dict[int, dict[tuple[int, int], float]] = defaultdict(dict)
    for symbol_id, origin_id, day, close in work.database.query(
        "SELECT symbol_id, origin_id, date - DATE '1970-01-01', close FROM overruled "
        f"WHERE {among(delivered['symbol_id'])}"
    ).iter_rows():
        overruled[symbol_id][origin_id, day] = close
    histories, deliveries = History.of(stored), History.of(delivered)
    stored_spans = dict(_spans(stored))
    outcome = _Outcome()
    for symbol_id, span in _spans(delivered):
        restatement = Restatement(
            histories[stored_spans.get(symbol_id, slice(0))],
            overruled[symbol_id],
            lambda one, other: work.origins[one].overrides(work.origins[other]),
        )
        symbol, incoming = work.symbols.table["symbol"][symbol_id], deliveries[span]
        for part in _parts(work, symbol, restatement.history, incoming):
            restatement, lost = _fold(work, symbol, restatement, incoming[part])
            outcome.lost_rows.extend((span.start + part[lost]).tolist())
        outcome.restatements[symbol_id] = restatement
    return outcome


def _spans(rows: pl.DataFrame) -> Iterator[tuple[int, slice]]:
    start = 0
    for run in rows["symbol_id"].rle().to_list():
        yield run["value"], slice(start, start + run["len"])
        start += run["len"]


def _parts(work: Transaction, symbol: str, stored: History, incoming: History) -> list[Indices]:
    """The rows of each origin, oldest download first."""
    ids, origin_of, sizes = np.unique(incoming.origins, return_inverse=True, return_counts=True)
    _, day_of, claims = np.unique(incoming.days, return_inverse=True, return_counts=True)
    # Thousands of one-day files that nothing contradicts need not take a turn each.
    alone = (sizes[origin_of] == 1) & (claims[day_of] == 1) & ~np.isin(incoming.days, stored.days)
    alone &= symbol not in work.intake.guessed_symbols
    turns = [work.origins[each] for each in ids[np.unique(origin_of[~alone])].tolist()]
    turns.sort(key=lambda origin: (origin.last_date, origin.modified, origin.origin))
    parts = [np.flatnonzero(incoming.origins == origin.origin_id) for origin in turns]
    return [*parts, np.flatnonzero(alone)] if alone.any() else parts


def _fold(
    work: Transaction, symbol: str, before: Restatement, incoming: History
) -> tuple[Restatement, Flags]:
    """Take in one origin's rows, unless they are refused. Also returns those that lost."""
    stored, origin = before.history, work.origins[int(incoming.origins[0])]
    misread, guessed = origin.origin_id in work.misread, symbol in work.intake.guessed_symbols
    at, shared = before.overlap(incoming)
    if misread:
        others = stored.origins[at] != origin.origin_id
        at, shared = at[others], shared[others]
    continues_itself = not len(at) and (not len(stored) or origin.origin_id in stored.origins)
    why = None if continues_itself else contradiction(stored, incoming, at, shared, guessed=guessed)
    if why is None:
        after = before.draft()
        lost = after.fold(History.joined([incoming]), may_rebase=not misread)
        if len(at) and after.longest_dispute >= DAYS_FOR_ANOTHER_SERIES:
            why = false_return(after.history, stored, incoming)
        if why is None:
            return after, lost

    owner = work.origins[int(stored.origins[at[-1] if len(at) else -1])].origin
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
    work.refuse(origin, VolmillError(message))
    return before, np.zeros(len(incoming), bool)


def _write(work: Transaction, stored: pl.DataFrame, restatements: dict[int, Restatement]) -> None:
    ids = pl.Series("symbol_id", list(restatements), pl.Int32)
    histories = [each.history for each in restatements.values()]
    rows = History.joined(histories).frame()
    rows = rows.with_columns(symbol_id=np.repeat(ids.to_numpy(), [len(h) for h in histories]))
    rewrite.replace(work.database, work.journal, stored, rows)
    work.symbols.recount(ids, rows)
    work.added.prices_added += rows.height - stored.height

    changes, claims, revisions = [], [], []
    for (symbol_id, each), symbol in zip(
        restatements.items(), work.symbols.names(ids), strict=True
    ):
        if each.rebased:
            work.added.rebased.add(symbol)
        if each.changed_days:
            changes.append((symbol, int(min(each.changed_days))))
        claims += [(symbol_id, *key, close) for key, close in each.newly_overruled.items()]
        revisions += [
            (symbol, *revision[:-1], work.origins[revision.origin_id].origin, work.intake.run_id)
            for revision in each.revisions
        ]
    work.journal.returns_changed(_frame(changes, ["symbol", "date"]))
    claimed = _frame(claims, ["symbol_id", "origin_id", "date", "close"])
    work.database.upsert("overruled", claimed, "symbol_id", "origin_id", "date")
    if revisions:
        revised = _frame(revisions, ["symbol", "date", *Revision._fields[1:-1], "source", "run_id"])
        work.database.insert("price_revisions", PriceRevisions.validate(revised.fill_nan(None)))
        work.journal.table_changed("price_revisions")
        work.added.prices_revised += len(revisions)


def _frame(rows: Sequence[tuple[object, ...]], names: list[str]) -> pl.DataFrame:
    frame = pl.DataFrame(rows, names, orient="row")
    return frame.with_columns(pl.col("date").cast(pl.Date))
