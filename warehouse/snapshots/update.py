"""Newly computed rows meet the published ones, as their tables' declarations say."""

from collections import defaultdict

import polars as pl

from schemas.run import Run
from schemas.tables.base import ROW, SERIES, Table, Tables
from schemas.tables.bookkeeping import Outdated
from schemas.tables.catalog import results
from schemas.tables.fits import Fits
from schemas.tables.forecasts import Forecasts
from warehouse.snapshots.draft import Draft
from warehouse.snapshots.withdrawal import withdraw

SAME_WITHIN = 1e-6  # relative; a smaller difference leaves the published row and its run_id alone

# Two batches can share a fit: a week or a frozen price may span the cut between them.
_SHAREABLE_ROWS = 16


class Update:
    """Takes batches one by one, and writes them out as it goes; `finish` completes the draft."""

    def __init__(self, draft: Draft, run: Run) -> None:
        self.draft, self.run = draft, run
        self.earliest = Forecasts.no_rows().select(ROW)  # each series' oldest new forecast
        self._replaced: dict[type[Table], list[pl.DataFrame]] = defaultdict(list)
        self._recent: dict[type[Table], pl.DataFrame] = {}

    def add(self, tables: Tables) -> None:
        """Stage one batch. A table of details may be left out where it has no rows."""
        unwritten = dict(tables)
        for table in filter(tables.__contains__, results(parent=None)):
            new = tables[table]
            if table.__storage__.unit == ROW:
                new = self._compare(table, new)
            else:
                self.remove(table, new.select(SERIES).unique())
            for each in (table, *results(parent=table)):
                rows = unwritten.pop(each, each.no_rows())
                if new.height < tables[table].height:
                    rows = rows.join(new, on=ROW, how="semi", maintain_order="left")
                self.draft.append(each, rows)
        if unwritten:
            raise TypeError(f"{list(unwritten)} must declare a unit, and come with their parent.")

    def remove(self, table: type[Table], keys: pl.DataFrame) -> None:
        """Let `finish` withdraw some published rows."""
        self._replaced[table].append(keys)

    def finish(self) -> None:
        """Withdraw the replaced rows, and let the new ones take their place."""
        for table, keys in self._replaced.items():
            withdraw(self.draft, table, pl.concat(keys), self.run)
        self._replaced.clear()
        self.draft.flush()

    def _compare(self, table: type[Table], computed: pl.DataFrame) -> pl.DataFrame:
        """The rows that are not published as they are."""
        recent = self._recent.get(table, computed.select(ROW).clear())
        computed = computed.join(recent, on=ROW, how="anti", maintain_order="left")
        seen = pl.concat([recent, computed.select(ROW)])
        self._recent[table] = seen.group_by(SERIES).tail(_SHAREABLE_ROWS)
        published = self.draft.lookup(table, computed.select(ROW))
        same = unchanged(computed, published).select(ROW)
        new = computed.join(same, on=ROW, how="anti", maintain_order="left")
        replaced = published.select(ROW).join(same, on=ROW, how="anti")
        self.remove(table, replaced)
        if table is Forecasts:
            self.remove(Outdated, published.select(ROW))
            self.remove(
                Fits, new.filter(pl.col("fit_as_of").is_null()).select(ROW).join(replaced, on=ROW)
            )
            both = pl.concat([self.earliest, new.select(ROW)])
            self.earliest = both.group_by(SERIES).agg(pl.min("as_of"))
            self.run.n_forecasts += new.height
        self.run.n_fits += new.height * (table is Fits)
        return new


def unchanged(computed: pl.DataFrame, published: pl.DataFrame) -> pl.DataFrame:
    """The published rows that the computed ones agree with."""
    if published.is_empty():
        return published
    agreements = []
    for name, dtype in published.drop(*ROW, "run_id", strict=False).schema.items():
        old, new = pl.col(name), pl.col(f"{name}_new")
        close = new.is_close(old, rel_tol=SAME_WITHIN) if dtype.is_float() else pl.lit(False)
        agreements.append(new.eq_missing(old) | close.fill_null(False))
    both = published.join(computed, on=ROW, suffix="_new")
    return both.filter(agreements).select(published.columns)
