"""The rows by which a published table differs from an earlier version of itself."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from warehouse.damage import are_whole
from warehouse.exports.tables import PublishedTable, files_in, version_of
from warehouse.layout import snapshot_folders
from warehouse.snapshots.views import rows_of


@dataclass(frozen=True)
class Changes:
    """Only the files that the two versions do not share are read."""

    table: PublishedTable
    old_files: list[Path]
    new_files: list[Path]

    def removed(self) -> Iterator[pl.DataFrame]:
        """The earlier rows that are gone or have changed."""
        return self._only_in(self.old_files, self.new_files)

    def added(self) -> Iterator[pl.DataFrame]:
        """The rows that are new or have changed."""
        return self._only_in(self.new_files, self.old_files)

    def _only_in(self, files: list[Path], others: list[Path]) -> Iterator[pl.DataFrame]:
        if files:
            sides = [f"({rows_of(side)})" for side in (files, others) if side]
            yield from self.table.read(" EXCEPT ALL ".join(sides))


def changes_since(table: PublishedTable, version: str) -> Changes | None:
    """None where only the whole table will do.

    That is so without a key to delete by, if that version is no longer kept whole, or if the two
    share no file, as after a change of columns. `check` does not look at earlier snapshots.
    """
    now = {file.name: file for file in table.files}
    for snapshot in reversed(snapshot_folders(table.results.snapshot.parents[2])):
        files = files_in(snapshot, table.name)
        if version_of(files) == version:
            shared = now.keys() & {file.name for file in files}
            old, new = ([f for f in side if f.name not in shared] for side in (files, now.values()))
            usable = shared and table.declaration.__key__ and are_whole(snapshot, old)
            return Changes(table, old, new) if usable else None
    return None
