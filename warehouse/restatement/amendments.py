"""Removals and renames.

Deliveries are stored under the symbol that they name. The rows of an amended symbol are hidden,
and a `derived` symbol is shown in their place, which is made anew whenever they change. So a
decision that is dropped has lost nothing.
"""

import json
from collections import Counter
from dataclasses import dataclass

import polars as pl

from schemas.decisions import Amendments
from schemas.errors import VolmillError
from warehouse.restatement.corrections import Restatement
from warehouse.restatement.history import History, frame_of, slices
from warehouse.restatement.renames import OLDEST_NAME_FIRST, Name, join
from warehouse.store import price_writes
from warehouse.store.change_log import ChangeLog
from warehouse.store.origins import Origins
from warehouse.store.price_rows import in_groups, select_prices, stored_rows
from warehouse.store.symbols import Symbols, is_removed
from warehouse.store.tables import SYMBOL_SETTINGS

_REMEDY = (
    "Take the wrong prices out with `volmill remove SYMBOL --start DATE`, or delete the rename "
    "from decisions.csv."
)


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
    settings = wanted.drop("symbol").columns
    after = before.drop(settings).join(wanted, on="symbol", how="left", maintain_order="left")
    differs = before.select(
        pl.any_horizontal(before[name].ne_missing(after[name]) for name in settings)
    ).to_series()
    if not differs.any():
        return Amended()
    before, after = before.filter(differs), after.filter(differs)
    symbols.update(after.select("symbol_id", *settings))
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
    """symbol, shown_as, later_names and removed, of each symbol that the amendments touch."""
    spans: dict[str, set[tuple[str, str]]] = {}
    for symbol, first, last in amendments.removals:
        spans.setdefault(symbol, set()).add((str(first), str(last)))
    rows = []
    for symbol in {*spans, *amendments.renames, *amendments.renames.values()}:
        names = amendments.names_from(symbol)
        removed = sorted({span for name in names for span in spans.get(name, ())})
        rows.append((symbol, names[-1], len(names) - 1, json.dumps(removed)))
    schema = {name: SYMBOL_SETTINGS[name] for name in ("shown_as", "later_names", "removed")}
    return pl.DataFrame(rows, {"symbol": pl.String, **schema}, orient="row")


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
        parts = hidden.filter(pl.col("shown_as").is_in(group["symbol"].implode()))
        rows = stored_rows(log.database, parts)
        histories, rows_of = History.of(rows), slices(rows)
        series: dict[str, list[Name]] = {name: [] for name in group["symbol"]}
        for part in parts.sort(OLDEST_NAME_FIRST).iter_rows(named=True):
            own = Restatement(
                histories[rows_of.get(part["symbol_id"], slice(0))], origins.overrides
            )
            series[part["shown_as"]].append(Name(part["symbol"], part["removed"], own))
        joined = []
        for each in series.values():
            history, contradictions = join(each, histories[:0])
            joined.append(history)
            errors += [VolmillError(f"{why}.\n{_REMEDY}") for why in contradictions]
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
