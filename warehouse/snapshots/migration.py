"""Bringing a snapshot that an earlier release wrote up to date.

A new table or nullable column needs no code here. Anything else is a new format, and a step.
The result is committed like any run's, so a kill leaves the old snapshot or the new one.
"""

from collections.abc import Callable

from schemas.tables.alerts import PriceAlerts
from schemas.tables.base import SERIES
from schemas.tables.catalog import TABLES
from schemas.tables.heads import HeadAlerts, Heads
from warehouse.layout import FORMAT_VERSION, newer_volmill
from warehouse.snapshots.draft import Draft
from warehouse.snapshots.manifest import declarations_digest


def migrate(draft: Draft) -> bool:
    """Commit the draft in today's format and columns; False if it has those already."""
    manifest, digest = draft.manifest, declarations_digest()
    if (manifest.format, manifest.declarations) == (FORMAT_VERSION, digest):
        return False
    if manifest.format > FORMAT_VERSION or manifest.parts.keys() - {t.__table__ for t in TABLES}:
        raise newer_volmill(draft.data)
    for table in TABLES:
        draft.conform(table)
    for version in range(manifest.format, FORMAT_VERSION):
        _STEPS[version](draft)
    manifest.format, manifest.declarations = FORMAT_VERSION, digest
    draft.commit()
    return True


def _from_format_1(draft: Draft) -> None:
    heads = draft.read(Heads).select(SERIES)
    draft.append(HeadAlerts, draft.read(PriceAlerts).join(heads, on="symbol"))


_STEPS: dict[int, Callable[[Draft], None]] = {1: _from_format_1}
