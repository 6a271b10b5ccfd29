"""Newly computed rows meet the published ones, as their tables' declarations say."""

from collections import defaultdict
from functools import partial

import polars as pl

from schemas.run import Run
from schemas.tables.base import ROW, SERIES, Table, Tables
from schemas.tables.bookkeeping import Outdated
from schemas.tables.catalog import results, table_named
from schemas.tables.fits import Fits
from schemas.tables.forecasts import Forecasts
from schemas.tables.heads import Heads
from warehouse.snapshots.draft import Draft

SAME_WITHIN = 1e-6  # relative; a smaller difference leaves the published row and its run_id alone

# Two batches can share a fit: a week or a frozen price may span the cut between them.
_SHAREABLE_ROWS = 16


class Update:
    """Takes batches one by one, and writes them out as it goes; `finish` completes the draft."""

    def __init__(self, draft: Draft, run: Run) -> None:
        self.draft, self.run = draft, run
        no_keys = Forecasts.no_rows().select(ROW)
        self.earliest = no_keys  # each series' oldest forecast that was added, changed or withdrawn
        self._withdrawn: dict[type[Table], list[pl.DataFrame]] = defaultdict(list)
        self._recent: dict[type[Table], pl.DataFrame] = defaultdict(lambda: no_keys)
        self._restamped = [no_keys]  # forecasts whose figures stand, under a new fingerprint
        self._released_fits = [no_keys]  # of the forecasts that were taken out

    def add(self, tables: Tables) -> None:
        """Stage one batch. A table of details may be left out where it has no rows."""
        unwritten = dict(tables)
        for table in filter(tables.__contains__, results(parent=None)):
            rows = unwritten.pop(table)
            details = {each: unwritten.pop(each, each.no_rows()) for each in results(table)}
            if table.__storage__.unit == ROW:
                self._add_dates(table, rows, details)
                continue
            self.remove(table, rows.select(SERIES).unique())
            for each, own in (details | {table: rows}).items():
                self.draft.append(each, own)
        if unwritten:
            raise TypeError(f"{list(unwritten)} must declare a unit, and come with their parent.")

    def remove(self, table: type[Table], keys: pl.DataFrame) -> None:
        """Have `finish` take out the published rows that match `keys`, with their details."""
        self._withdrawn[table].append(keys)

    def remove_dates(self, keys: pl.DataFrame) -> None:
        """The same for some dates in every table. A fit goes when no forecast uses it."""
        if keys.is_empty():
            return
        for table in results(parent=None):
            if table.__storage__.unit == ROW and table is not Fits:
                self.remove(table, keys)
        self.remove(Heads, self.draft.read(Heads).join(keys, on=ROW, how="semi").select(SERIES))
        self.rescore(keys)

    def rescore(self, keys: pl.DataFrame) -> None:
        """Note that the backtests from these forecasts on no longer hold."""
        both = pl.concat([self.earliest, keys.select(ROW)])
        self.earliest = both.group_by(SERIES).agg(pl.min("as_of"))

    def finish(self) -> None:
        """Take the replaced rows out, and let the new ones take their place."""
        self.draft.delete(Forecasts, pl.concat(self._restamped))
        while self._withdrawn:
            table, keys = self._withdrawn.popitem()
            self._take_out(table, pl.concat(keys))
        self.draft.flush()
        if (fits := pl.concat(self._released_fits).unique()).height:
            self._take_out(Fits, fits.join(self._fits_in_use(fits), on=ROW, how="anti"))
            self.draft.flush()
        del self._restamped[1:], self._released_fits[1:]

    def _add_dates(self, table: type[Table], batch: pl.DataFrame, details: Tables) -> None:
        computed = batch.join(self._recent[table], on=ROW, how="anti", maintain_order="left")
        keys = computed.select(ROW)
        newest = keys["symbol"].ne_missing(keys["symbol"].shift(-_SHAREABLE_ROWS))
        self._recent[table] = self._recent[table].vstack(keys.filter(newest))
        same = unchanged(computed, self.draft.lookup(table, keys))
        new = computed.join(same, on=ROW, how="anti", maintain_order="left")
        self.remove(table, new.select(ROW))
        self.draft.append(table, new)
        for each, rows in details.items():
            if new.height < batch.height:
                # Details that an unchanged row lacks, as those of a new table, are added too.
                wanted = keys.join(self.draft.lookup(each, same.select(ROW)), on=ROW, how="anti")
                rows = rows.join(wanted, on=ROW, how="semi", maintain_order="left")
            self.draft.append(each, rows)
        if table is Forecasts:
            if same.height:
                stamps = computed.select(*ROW, "fingerprint")
                restamped = same.join(stamps, on=stamps.columns, how="anti").update(stamps, on=ROW)
                self._restamped.append(restamped.select(ROW))
                self.draft.append(table, restamped)
            self.remove(Outdated, keys)
            self.rescore(new)
            self.run.n_forecasts += new.height
        self.run.n_fits += new.height * (table is Fits)

    def _take_out(self, table: type[Table], keys: pl.DataFrame) -> None:
        for each in (table, *results(parent=table)):
            keep = partial(self.supersede, each) if each.__storage__.superseded else None
            self.draft.delete(each, keys, keep)

    def supersede(self, table: type[Table], rows: pl.DataFrame) -> None:
        """Keep rows that were taken out of a table in its audit table."""
        superseded = rows.with_columns(superseded_by=pl.lit(self.run.run_id))
        self.draft.append(table_named(f"superseded_{table.__table__}"), superseded)
        if table is Forecasts:
            self.run.n_superseded += rows.height
            self._released_fits.append(rows.select(*SERIES, as_of="fit_as_of").drop_nulls())

    def _fits_in_use(self, fits: pl.DataFrame) -> pl.DataFrame:
        symbols, since = fits["symbol"].unique().to_list(), fits.select(pl.min("as_of")).item()
        used = self.draft.scan(Forecasts, symbols, since).select(*SERIES, as_of="fit_as_of")
        return used.join(fits.lazy(), on=ROW, how="semi").collect()


def unchanged(
    computed: pl.DataFrame, published: pl.DataFrame, key: tuple[str, ...] = ROW
) -> pl.DataFrame:
    """The published rows whose figures the computed ones agree with."""
    if published.is_empty():
        return published
    agreements = []
    for name, dtype in published.drop(*key, "run_id", "fingerprint", strict=False).schema.items():
        old, new = pl.col(name), pl.col(f"{name}_new")
        close = new.is_close(old, rel_tol=SAME_WITHIN) if dtype.is_float() else pl.lit(False)
        agreements.append(new.eq_missing(old) | close.fill_null(False))
    both = published.join(computed, on=key, suffix="_new")
    return both.filter(agreements).select(published.columns)
