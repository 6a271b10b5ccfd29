"""Newly computed rows meet the published ones: added, left as they are, or superseding."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date

import polars as pl

from schemas.run import Run
from schemas.tables.alerts import PriceAlerts
from schemas.tables.backtests import Backtests, BacktestTallies
from schemas.tables.base import Table, Tables
from schemas.tables.bookkeeping import Heads, Outdated
from schemas.tables.fits import Coefficients, ConditionalVolatility, Diagnostics, Fits
from schemas.tables.forecasts import Forecasts, SupersededForecasts
from warehouse.invalidation import ROW, SERIES
from warehouse.snapshots.draft import Draft

SAME_WITHIN = 1e-6  # relative; a smaller difference leaves the published row and its run_id alone

FIT_TABLES = (Fits, Coefficients, Diagnostics)
_SERIES_AT_A_TIME = 1000
_SHAREABLE_FITS = 16  # a row looks back to the fit before a freeze, or at its week's start


class Update:
    """Takes batches one by one, and writes them out as it goes; `finish` completes the draft."""

    def __init__(self, draft: Draft, run: Run) -> None:
        self.draft, self.run = draft, run
        self._doomed: dict[type[Table], list[pl.DataFrame]] = defaultdict(list)
        self._heads: list[pl.DataFrame] = []
        self._alerts: list[pl.DataFrame] = []
        self._touched: list[pl.DataFrame] = []
        self._recent_fits = Fits.no_rows().select(ROW)

    def add(self, tables: Tables) -> None:
        """Stage one batch."""
        self._add_forecasts(tables[Forecasts])
        self._add_fits(tables)
        if Heads in tables:
            self._heads.append(tables[Heads])
            self._alerts.append(tables[PriceAlerts])
            self._doomed[ConditionalVolatility].append(tables[Heads].select(SERIES))
            self.draft.append(ConditionalVolatility, tables[ConditionalVolatility])

    def finish(self) -> None:
        """Remove the replaced rows, and move the heads and their alerts on."""
        for table, keys in self._doomed.items():
            self.draft.delete(table, pl.concat(keys))
        self.draft.flush()
        if self._heads:
            moved = self._as_published(pl.concat(self._heads))
            heads = replacing(self.draft.read(Heads), moved, moved.select(SERIES))
            self.draft.replace(Heads, heads)
            self._replace_alerts(heads, moved)

    def unscored(self, columns: list[str]) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """For the series that got new rows: the forecasts not yet in a tally, and the tallies."""
        if not self._touched:
            return
        touched = pl.concat(self._touched).group_by(SERIES).agg(pl.min("as_of"))
        tallies = self.draft.read(BacktestTallies)
        only_appended = pl.col("as_of") > pl.col("seen_through")
        resume = touched.join(tallies, on=SERIES, how="left").select(
            *SERIES, since=pl.when(only_appended).then("resume_from")
        )
        # By year, so that one series that must start over does not drag the others' history in.
        for (year,), group in resume.group_by(pl.col("since").dt.year().alias("year")):
            for some in group.sort(SERIES).iter_slices(_SERIES_AT_A_TIME // (1 if year else 5)):
                since = some.select(pl.min("since")).item() or date.min
                forecasts = (
                    self.draft.scan(Forecasts, some["symbol"].to_list(), since)
                    .join(some.lazy(), on=SERIES)
                    .filter(pl.col("as_of") >= pl.col("since").fill_null(date.min))
                    .select(columns)
                    .sort(ROW)
                )
                yield forecasts.collect(), tallies.join(some.drop_nulls(), on=SERIES, how="semi")

    def set_backtests(self, scored: Iterable[tuple[pl.DataFrame, pl.DataFrame]]) -> None:
        """Replace the backtests and tallies of the series that got new rows."""
        if not self._touched:
            return
        for backtests, tallies in scored:
            self.draft.append(Backtests, Backtests.checked(backtests))
            self.draft.append(BacktestTallies, BacktestTallies.checked(tallies))
        for table in (Backtests, BacktestTallies):
            self.draft.delete(table, pl.concat(self._touched).select(SERIES))
        self.draft.flush()

    def _add_forecasts(self, computed: pl.DataFrame) -> None:
        published = self.draft.lookup(Forecasts, computed.select(ROW))
        fresh, replaced = _differences(computed, published)
        self.draft.append(Forecasts, fresh)
        supersede(self.draft, replaced, self.run)
        self._doomed[Forecasts].append(replaced.select(ROW))
        self._doomed[Outdated].append(published.select(ROW))
        unfitted = fresh.filter(pl.col("fit_as_of").is_null()).join(replaced, on=ROW, how="semi")
        for table in FIT_TABLES:
            self._doomed[table].append(unfitted.select(ROW))
        if fresh.height:
            self._touched.append(fresh.group_by(SERIES).agg(pl.min("as_of")))
        self.run.n_forecasts += fresh.height

    def _add_fits(self, tables: Tables) -> None:
        # Two batches can share a fit: a week or a frozen price may span the cut between them.
        computed = tables[Fits].join(self._recent_fits, on=ROW, how="anti", maintain_order="left")
        seen = pl.concat([self._recent_fits, computed.select(ROW)])
        self._recent_fits = seen.group_by(SERIES).tail(_SHAREABLE_FITS)
        fresh, replaced = _differences(computed, self.draft.lookup(Fits, computed.select(ROW)))
        for table in FIT_TABLES:
            rows = tables.get(table, table.no_rows())
            if fresh.height < tables[Fits].height:
                rows = rows.join(fresh, on=ROW, how="semi", maintain_order="left")
            self.draft.append(table, rows)
            self._doomed[table].append(replaced.select(ROW))
        self.run.n_fits += fresh.height

    def _as_published(self, heads: pl.DataFrame) -> pl.DataFrame:
        """Heads as their rows stand in `forecasts`, and against what was published before them."""
        before = heads.select(*SERIES, as_of="previous_as_of").drop_nulls()
        published = self.draft.lookup(Forecasts, pl.concat([heads.select(ROW), before]))
        earlier = published.select(*SERIES, previous_as_of="as_of", earlier="volatility")
        revised = (pl.col("previous_volatility") - pl.col("earlier")).fill_null(0)
        return (
            published.join(heads.select(*ROW, pl.exclude(published.columns)), on=ROW)
            .join(earlier, on=[*SERIES, "previous_as_of"], how="left")
            .with_columns(
                pl.col("volatility_change", "change_from_revisions") + revised,
                previous_volatility=pl.coalesce("earlier", "previous_volatility"),
            )
            .drop("earlier")
        )

    def _replace_alerts(self, heads: pl.DataFrame, moved: pl.DataFrame) -> None:
        # Alerts belong to a symbol: a model that is still catching up must not set them back.
        newest = heads.group_by("symbol").agg(pl.max("as_of"))
        current = moved.join(newest, on=["symbol", "as_of"], how="semi").select("symbol")
        alerts = pl.concat(self._alerts).join(newest, on=["symbol", "as_of"], how="semi")
        alerts = alerts.unique(PriceAlerts.__key__).drop("as_of")
        self.draft.replace(PriceAlerts, replacing(self.draft.read(PriceAlerts), alerts, current))


def replacing(old: pl.DataFrame, new: pl.DataFrame, keys: pl.DataFrame) -> pl.DataFrame:
    """`old` without the rows that match `keys`, and with `new`."""
    return pl.concat([old.join(keys, on=keys.columns, how="anti"), new.select(old.columns)])


def supersede(draft: Draft, forecasts: pl.DataFrame, run: Run) -> None:
    """Keep published forecasts on record as they leave `forecasts`."""
    draft.append(SupersededForecasts, forecasts.with_columns(superseded_by=pl.lit(run.run_id)))
    run.n_superseded += forecasts.height


def _differences(new: pl.DataFrame, old: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The new rows that say something else than the old ones, and the old rows they replace."""
    if old.is_empty():
        return new, old
    agreements = []
    for name, dtype in new.drop(*ROW, "run_id").schema.items():
        ours, theirs = pl.col(name), pl.col(f"{name}_old")
        close = ours.is_close(theirs, rel_tol=SAME_WITHIN) if dtype.is_float() else pl.lit(False)
        agreements.append(ours.eq_missing(theirs) | close.fill_null(False))
    same = new.join(old, on=ROW, suffix="_old").filter(agreements).select(ROW)
    return (
        new.join(same, on=ROW, how="anti", maintain_order="left"),
        old.join(same, on=ROW, how="anti"),
    )
