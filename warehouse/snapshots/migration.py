"""Bringing a snapshot that an earlier release wrote up to date.

A new table or nullable column needs no code here. Anything else is a new format and a step,
which reads the files as they are. The result is committed like any run's, so a kill leaves the
old snapshot or the new one.
"""

import zlib
from collections.abc import Callable

from schemas.tables.alerts import PriceAlerts
from schemas.tables.base import ROW
from schemas.tables.bookkeeping import Coverage
from schemas.tables.catalog import TABLES
from schemas.tables.forecasts import Latest, LatestHistory
from schemas.tables.heads import HeadAlerts, Heads
from schemas.tables.runs import Runs
from warehouse.layout import FORMAT_VERSION, newer_volmill
from warehouse.snapshots.coverage import published_coverage
from warehouse.snapshots.draft import Draft
from warehouse.snapshots.heads import as_history
from warehouse.snapshots.manifest import declarations_digest


def migrate(draft: Draft) -> bool:
    """Commit the draft in today's format and columns; False if it has those already."""
    manifest, digest = draft.manifest, declarations_digest()
    if (manifest.format, manifest.declarations) == (FORMAT_VERSION, digest):
        return False
    for version in range(manifest.format, FORMAT_VERSION):
        _STEPS[version](draft)
    if manifest.parts.keys() - {table.__table__ for table in TABLES}:
        raise newer_volmill(draft.data)
    for table in TABLES:
        draft.conform(table)
    manifest.format, manifest.declarations = FORMAT_VERSION, digest
    draft.commit()
    return True


def _from_format_1(draft: Draft) -> None:
    manifest, heads = draft.manifest, draft.read(Heads).select(ROW)
    # Rows with no fingerprint are all outdated, so the old record of which are is of no use.
    del manifest.parts["_outdated"], manifest.parts["_adjustments"]
    for path, part in manifest.files(draft.snapshot or draft.data).items():
        part.size, part.checksum = path.stat().st_size, zlib.crc32(path.read_bytes())
    for table in PriceAlerts, Latest:
        draft.conform(table)
    draft.append(HeadAlerts, draft.read(PriceAlerts).join(heads, on="symbol"))
    draft.append(Coverage, published_coverage(draft))
    if manifest.tonight != heads["as_of"].max():
        manifest.due = manifest.tonight
    for last_run in draft.read(Runs).sort("finished_at")["run_id", "finished_at"].tail(1).rows():
        draft.append(LatestHistory, as_history(draft.read(Latest), *last_run))


_STEPS: dict[int, Callable[[Draft], None]] = {1: _from_format_1}
