"""Doing without damaged files, and having all that can be made again made again."""

from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import polars as pl

from schemas.tables.base import ROW, SERIES
from schemas.tables.bookkeeping import ComparedInputs, Coverage, EarlierCoverage, Outdated
from schemas.tables.catalog import TABLES
from schemas.tables.forecasts import Forecasts
from schemas.tables.heads import Heads
from schemas.tables.prices import PriceRevisions, Prices, RejectedPrices
from schemas.tables.runs import Runs
from warehouse.damage import Faults, find_damage, relink
from warehouse.layout import MANIFESTS, PRICE_STORE, current_snapshot, set_aside
from warehouse.snapshots.coverage import extend_coverage, published_coverage
from warehouse.snapshots.draft import Draft
from warehouse.snapshots.manifest import Manifest, Part
from warehouse.snapshots.update import Update
from warehouse.store.price_store import PriceStore

LostParts = list[tuple[str, Part]]

_FIT_IN_USE = timedelta(days=31)


def set_damage_aside(data: Path) -> Faults:
    """Move the damaged files away. Without a manifest, the snapshot before takes over."""
    faults, snapshot = find_damage(data), current_snapshot(data)
    if snapshot and not any(Manifest.read(snapshot / name) for name in MANIFESTS):
        set_aside(data, snapshot)
        stepped_back = {snapshot: "has no manifest, so the snapshot before it has taken over"}
        return stepped_back | set_damage_aside(data)
    for path in faults:
        set_aside(data, path)
    if data / PRICE_STORE in faults:
        set_aside(data, data / f"{PRICE_STORE}.wal")
    if snapshot:
        relink(data, snapshot, Manifest.of(snapshot))
    return faults


def drop_missing_parts(draft: Draft) -> LostParts:
    """Strike the files that are gone from the manifest."""
    files = draft.manifest.files(draft.snapshot or draft.data).items()
    lost = [(path.parent.name, part) for path, part in files if not path.exists()]
    for table, part in lost:
        draft.manifest.parts[table].remove(part)
        draft.manifest.exported.get(table, {}).pop(part.partition, None)
        draft.manifest.compared_portfolios.clear()
        draft.changed = True
    return lost


def remake(update: Update, lost: LostParts, had_coverage: bool) -> None:
    """Make the forecasts due whose computing gives the lost rows."""
    draft, tables = update.draft, {table for table in TABLES if table.__table__ in dict(lost)}
    if Coverage in tables or (lost and not had_coverage):
        draft.replace(Coverage, published_coverage(draft))
        extend_coverage(draft, _lost_spans(draft, lost))
    if EarlierCoverage in tables:
        draft.replace(EarlierCoverage, EarlierCoverage.no_rows())
        draft.manifest.undo.clear()
    if not any(table.__storage__.unit for table in tables):
        return
    dated = {table.__table__ for table in tables if table.__storage__.unit == ROW}
    due = [Outdated.no_rows().select(ROW)]
    for name, part in lost:
        if part.dates and name in dated:
            rows = draft.scan(Forecasts, None, part.dates[0], part.dates[1] + _FIT_IN_USE)
            due.append(rows.filter(_among(part)).select(ROW).collect())
    keys = pl.concat(due).unique().sort(ROW)
    draft.delete(Outdated, keys)
    draft.append(Outdated, keys.with_columns(due=True))
    draft.flush()
    # A comparison finds the missing forecasts, and makes every head due.
    draft.replace(ComparedInputs, ComparedInputs.no_rows())
    update.rescore(draft.read(Coverage).select(*SERIES, as_of=date.min))


def _lost_spans(draft: Draft, lost: LostParts) -> pl.DataFrame:
    """All the dates that lost files of forecasts may have held."""
    heads, spans = draft.read(Heads), [Coverage.no_rows()]
    for name, part in lost:
        if name == Forecasts.__table__ and part.dates:
            own = heads.filter(_among(part), pl.col("as_of") >= part.dates[0])
            last = pl.col("as_of").clip(upper_bound=part.dates[1])
            spans.append(own.select(*SERIES, first=part.dates[0], last=last, nightly=True))
    return pl.concat(spans)


def _among(part: Part) -> pl.Expr:
    return pl.col("symbol").is_between(pl.lit(part.symbols[0]), pl.lit(part.symbols[-1]))


def rebuild_store(draft: Draft) -> None:
    """Make a lost store anew from its published copy, since sources may no longer have it all."""
    building, ingests = (
        draft.staging / PRICE_STORE,
        draft.read(Runs).filter(pl.col("files_read") > 0),
    )
    known_at = ingests.select(pl.max("started_at")).item() or datetime.fromtimestamp(0, UTC)
    calendars = dict(draft.read(Heads).sort("as_of")["symbol", "calendar"].iter_rows())
    with PriceStore(building) as store:
        records = draft.read(RejectedPrices), draft.read(PriceRevisions)
        store.recover(draft.files(Prices), *records, known_at, calendars)
    set_aside(draft.data, draft.data / f"{PRICE_STORE}.wal")
    draft.manifest.undo.clear()  # the store's side of those runs is gone
    draft.replace(EarlierCoverage, EarlierCoverage.no_rows())
    building.rename(draft.data / PRICE_STORE)
