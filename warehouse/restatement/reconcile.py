"""Merging the symbols whose delivered rows change, or may contradict, their stored history."""

from collections.abc import Iterator
from datetime import date
from functools import cache

import numpy as np
import polars as pl

from schemas.errors import VolmillError
from schemas.price_columns import BAR_COLUMNS
from schemas.tables.prices import PriceRevisions
from warehouse.restatement.bases import EarlierBases
from warehouse.restatement.comparison import Flags
from warehouse.restatement.contradictions import attempt
from warehouse.restatement.corrections import OVERRULED_COLUMNS, Restatement
from warehouse.restatement.download_order import in_turn
from warehouse.restatement.history import History, frame_of, slices
from warehouse.restatement.merge_state import MergeState
from warehouse.restatement.renames import OLDEST_NAME_FIRST, Name, hand_back, share_basis
from warehouse.restatement.short_files import to_stored_basis
from warehouse.store import price_writes
from warehouse.store.price_rows import among, in_groups, stored_rows
from warehouse.store.symbols import is_removed, summarise


def reconcile(merge: MergeState, rows: pl.DataFrame) -> None:
    """Merge rows, grouped by symbol and in date order, into those symbols' whole histories."""
    symbols = merge.symbols.delivered().with_columns(series=pl.coalesce("shown_as", "symbol"))
    sent = pl.col("symbol_id").is_in(rows["symbol_id"].unique().implode())
    symbols = symbols.filter(sent.any().over("series"))
    sizes = symbols.group_by("series", maintain_order=True).agg(pl.sum("n_prices"))
    for series in in_groups(sizes, pl.col("n_prices") + 1):
        group = symbols.join(series, on="series", how="semi").sort(OLDEST_NAME_FIRST)
        ids = group["symbol_id"]
        stored = stored_rows(merge.database, group)
        delivered = rows.filter(pl.col("symbol_id").is_in(ids.implode()))
        overruled = merge.database.query(
            "SELECT * REPLACE (coalesce(sent_close, close) AS sent_close) FROM overruled "
            f"WHERE {among(ids)} ORDER BY symbol_id"
        )
        restatements, lost_rows = _restate_all(merge, group, stored, overruled, delivered)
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
    merge: MergeState,
    symbols: pl.DataFrame,
    stored: pl.DataFrame,
    overruled: pl.DataFrame,
    delivered: pl.DataFrame,
) -> tuple[dict[int, Restatement], list[int]]:
    """Each symbol's restatement, and the delivered rows that lost to a newer origin's."""
    deliveries, spans, ranks = History.of(delivered), slices(delivered), merge.origins.ranks()
    owners, numbers = delivered["symbol_id"].to_numpy(), np.arange(delivered.height)
    restatements: dict[int, Restatement] = {}
    lost_rows = []
    for ids, names in _series(merge, symbols, stored, overruled):
        sent = np.concatenate([numbers[spans.get(each, slice(0))] for each in ids])
        if len(names) > 1:
            hand_back(names, [deliveries[spans.get(each, slice(0))] for each in ids])
        held = np.concatenate([name.restatement.history.days for name in names])
        guessed = any(name.symbol in merge.delivery.guessed_symbols for name in names)
        for part in in_turn(deliveries[sent], held, ranks, one_by_one=guessed):
            rows = [sent[part][owners[sent[part]] == each] for each in ids]
            incoming = [deliveries[each] for each in rows]
            if len(names) > 1:
                share_basis(names, incoming)
            for name, own_rows, own in zip(names, rows, incoming, strict=True):
                if len(own):
                    lost_rows.extend(own_rows[_restate(merge, name, own)].tolist())
        restatements |= {each: name.restatement for each, name in zip(ids, names, strict=True)}
    return dict(sorted(restatements.items())), lost_rows


def _series(
    merge: MergeState, symbols: pl.DataFrame, stored: pl.DataFrame, overruled: pl.DataFrame
) -> Iterator[tuple[list[int], list[Name]]]:
    """Each series' names as they are stored, oldest first, with their symbol ids."""

    @cache
    def first_day(origin_id: int) -> int:
        before = merge.origins.before(origin_id)
        return (((before and before.first_date) or date.min) - date(1970, 1, 1)).days

    histories, losers = History.of(stored), History.of(overruled, OVERRULED_COLUMNS)
    stored_spans, loser_spans = slices(stored), slices(overruled)

    def name(symbol_id: int, symbol: str, removed: str | None, bases: str | None) -> Name:
        restatement = Restatement(
            histories[stored_spans.get(symbol_id, slice(0))],
            merge.origins.overrides,
            losers[loser_spans.get(symbol_id, slice(0))],
            first_day,
            EarlierBases.parse(bases),
        )
        return Name(symbol, removed, restatement)

    series = symbols.group_by("series", maintain_order=True)
    for _, ids, *columns in series.agg("symbol_id", "symbol", "removed", "earlier_bases").rows():
        yield ids, list(map(name, ids, *columns))


def _restate(merge: MergeState, name: Name, incoming: History) -> Flags:
    """Take in one origin's rows, unless they are refused. Returns those that lost."""
    symbol, removed, before = name.symbol, name.removed, name.restatement
    stored, origin = before.history, merge.origins[int(incoming.origins[0])]
    misread, guessed = origin.origin_id in merge.misread, symbol in merge.delivery.guessed_symbols
    to_stored_basis(before, incoming, inherited=merge.is_inherited(origin))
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
    may_rebase = not (misread and merge.new_layout)  # a calendar changes no price
    why = attempt(
        before, incoming, at, shared, guessed=guessed and not continues, may_rebase=may_rebase
    )
    if not isinstance(why, str):
        name.restatement, lost = why
        return lost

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
    return np.zeros(len(incoming), bool)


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
    moved = stored.join(rows, on=price_writes.KEY, how="anti")  # to an earlier name
    price_writes.delete(merge.log, moved)
    _replace(merge, stored.join(moved, on=price_writes.KEY, how="anti"), rows, delivered)
    merge.symbols.recount(ids, rows)
    bases = pl.Series(
        [each.earlier_bases.text() for each in restatements.values()], dtype=pl.String
    )
    merge.symbols.update(ids.to_frame().with_columns(earlier_bases=bases))
    merge.result.prices_added += merge.shown(rows) - merge.shown(stored)

    revisions = []
    for symbol_id, each in restatements.items():
        symbol = merge.symbols.table["symbol"][symbol_id]
        if each.rebasings:
            merge.result.rebased.add(merge.symbols.table["shown_as"][symbol_id] or symbol)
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
