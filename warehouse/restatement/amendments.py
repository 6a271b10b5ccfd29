"""Removals and renames.

Deliveries are merged under the symbol that they name, as if nothing had been decided. The rows of
an amended symbol are hidden, and a `derived` symbol is shown in their place, which is made anew
whenever they change. So the order of decisions and deliveries does not matter, and a decision
that is dropped has lost nothing.
"""

import json
from collections import Counter
from dataclasses import dataclass

import polars as pl

from schemas.decisions import Amendments
from schemas.errors import VolmillError
from warehouse.restatement.corrections import Restatement
from warehouse.restatement.history import History, frame_of, slices
from warehouse.restatement.reconcile import attempt
from warehouse.store import price_writes
from warehouse.store.change_log import ChangeLog
from warehouse.store.origins import Origins
from warehouse.store.price_rows import in_groups, select_prices, stored_rows
from warehouse.store.symbols import Symbols, is_removed


@dataclass(frozen=True)
class Amended:
    """How many prices were taken out, came back, and went to another name."""

    removed: int = 0
    restored: int = 0
    moved: int = 0


def amend(log: ChangeLog, amendments: Amendments) -> Amended:
    """Make the store show what the amendments say, inside the caller's transaction."""
    symbols, wanted = Symbols(log.database), _settings(amendments)
    symbols.register(wanted["symbol"])
    before = symbols.delivered()
    after = before.drop("shown_as", "removed").join(
        wanted, on="symbol", how="left", maintain_order="left"
    )
    differs = before["shown_as"].ne_missing(after["shown_as"])
    differs |= before["removed"].ne_missing(after["removed"])
    if not differs.any():
        return Amended()
    before, after = before.filter(differs), after.filter(differs)
    symbols.update(after.select("symbol_id", "shown_as", "removed"))
    errors, _ = derive(log, symbols, Origins(log.database, [], "", None))
    if errors:
        raise errors[0]
    symbols.save(log)
    log.write()

    counts: Counter[str] = Counter()
    for was, now in zip(before.iter_rows(named=True), after.iter_rows(named=True), strict=True):
        days = select_prices(log.database, pl.Series([was["symbol_id"]]), [])["date"].to_numpy()
        was_out, is_out = is_removed(days, was["removed"]), is_removed(days, now["removed"])
        renamed = (was["shown_as"] or was["symbol"]) != (now["shown_as"] or now["symbol"])
        counts.update(
            removed=int((is_out & ~was_out).sum()),
            restored=int((was_out & ~is_out).sum()),
            moved=int((~was_out & ~is_out).sum()) * renamed,
        )
    return Amended(**counts)


def _settings(amendments: Amendments) -> pl.DataFrame:
    """symbol, shown_as and removed, of each symbol that the amendments touch."""
    spans: dict[str, set[tuple[str, str]]] = {}
    for symbol, first, last in amendments.removals:
        spans.setdefault(symbol, set()).add((str(first), str(last)))
    rows = []
    for symbol in {*spans, *amendments.renames, *amendments.renames.values()}:
        name = amendments.renames.get(symbol, symbol)
        rows.append(
            (symbol, name, json.dumps(sorted({*spans.get(symbol, ()), *spans.get(name, ())})))
        )
    return pl.DataFrame(
        rows, dict.fromkeys(("symbol", "shown_as", "removed"), pl.String), orient="row"
    )


def derive(log: ChangeLog, symbols: Symbols, origins: Origins) -> tuple[list[VolmillError], int]:
    """Make anew the derived symbols whose hidden ones changed.

    Returns the renames that join two different series, and how many prices were added.
    """
    names = symbols.changed_amended_names()
    if names.is_empty():
        return [], 0
    symbols.register(names, derived=True)
    hidden = symbols.table.filter(pl.col("shown_as").is_in(names.implode()))
    sizes = hidden.group_by(symbol="shown_as").agg(size=pl.sum("n_prices"))
    derived = symbols.table.filter("derived", pl.col("symbol").is_in(names.implode()))
    derived = derived.join(sizes, on="symbol", how="left", maintain_order="left")
    errors: list[VolmillError] = []
    added = 0
    for group in in_groups(derived, pl.max_horizontal("size", "n_prices") + 1):
        # The new name goes last, so that it prevails where nothing else decides.
        parts = hidden.filter(pl.col("shown_as").is_in(group["symbol"].implode())).sort(
            pl.col("symbol") == pl.col("shown_as"), "first_date", "symbol"
        )
        rows = stored_rows(log.database, parts)
        histories, rows_of = History.of(rows), slices(rows)
        series: dict[str, dict[str, History]] = {name: {} for name in group["symbol"]}
        for part in parts.iter_rows(named=True):
            history = histories[rows_of.get(part["symbol_id"], slice(0))]
            series[part["shown_as"]][part["symbol"]] = history[
                ~is_removed(history.dates, part["removed"])
            ]
        joined = [_joined(each, histories[:0], origins, errors) for each in series.values()]
        ids = group["symbol_id"]
        new = frame_of(dict(zip(ids, joined, strict=True)))
        old = stored_rows(log.database, group)
        price_writes.delete(log, old.join(new, on=price_writes.KEY, how="anti"))
        kept = old.join(new, on=price_writes.KEY, how="semi")
        price_writes.replace(log, kept, new)
        added += new.height - kept.height
        symbols.recount(ids, new)
    settings = (
        hidden.sort("last_date")
        .group_by(symbol="shown_as")
        .agg(pl.col("calendar", "source").drop_nulls().last())
    )
    inherited = derived.select("symbol_id", "symbol").join(settings, on="symbol", how="left")
    symbols.update(inherited.drop("symbol"))
    return errors, added


def _joined(
    series: dict[str, History], empty: History, origins: Origins, errors: list[VolmillError]
) -> History:
    """The series as one. Where two contradict each other, the later name's prices count."""
    joined = Restatement(empty, origins.overrides)
    names: list[str] = []
    for name, incoming in series.items():
        if not len(incoming):
            continue
        at, shared = joined.overlap(incoming)
        # A jump under the old name that the new one lacks is how a reused ticker looks.
        outcome = attempt(joined, incoming, at, shared, guessed=bool(len(at)), may_mend=False)
        if isinstance(outcome, str):
            errors.append(
                VolmillError(
                    f'"{names[-1]}" and "{name}" are different series, which a rename cannot join: '
                    f"{outcome}.\nTake the wrong prices out with `volmill remove SYMBOL --start "
                    "DATE`, or delete the rename from decisions.csv."
                )
            )
            joined.history = joined.history[joined.history.days < incoming.days[0]]
            joined.apply(incoming)
        else:
            joined, _ = outcome
        names.append(name)
    return joined.history
