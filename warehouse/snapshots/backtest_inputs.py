"""The forecasts that the backtests have yet to score."""

from collections.abc import Iterator
from datetime import date

import polars as pl

from schemas.tables.backtests import BacktestTallies, RevisedReturns
from schemas.tables.base import ROW, SERIES
from schemas.tables.forecasts import Forecasts
from volatility.formulas.outcomes import SCORED_COLUMNS
from warehouse.snapshots.draft import Draft

_SERIES_AT_A_TIME = 1000


def earliest_changes(draft: Draft, forecasts: pl.DataFrame, revised: pl.DataFrame) -> pl.DataFrame:
    """Each series' oldest as_of that its published tests do not reflect.

    `forecasts` has the keys of changed forecasts, and `revised` the new `revised_returns`.
    """
    both = pl.concat([draft.read(RevisedReturns), revised])
    returns = both.filter(both.is_unique()).select(*SERIES, as_of="date")
    # A tally from before one of the sums existed.
    lacking = pl.any_horizontal(pl.col(pl.Float64).is_null())
    tallies = draft.read(BacktestTallies).filter(lacking).select(*SERIES, as_of="seen_through")
    changes = pl.concat([forecasts.select(ROW), returns, tallies])
    return changes.group_by(SERIES).agg(pl.min("as_of"))


def unscored_forecasts(
    draft: Draft, earliest: pl.DataFrame
) -> Iterator[tuple[pl.LazyFrame, pl.DataFrame]]:
    """For series that changed from an `earliest` as_of on: forecasts, and the tallies before."""
    tallies = draft.read(BacktestTallies)
    still_valid = pl.col("as_of") > pl.col("seen_through")
    resume = earliest.join(tallies, on=SERIES, how="left").select(
        *SERIES, since=pl.when(still_valid).then("resume_from")
    )
    # By year, so that one series that must start over does not drag the others' history in.
    for (year,), group in resume.group_by(pl.col("since").dt.year().alias("year")):
        for some in group.sort(SERIES).iter_slices(_SERIES_AT_A_TIME // (1 if year else 5)):
            since = some.select(pl.min("since")).item() or date.min
            forecasts = (
                draft.scan(Forecasts, some["symbol"].to_list(), since)
                .join(some.lazy(), on=SERIES)
                .filter(pl.col("as_of") >= pl.col("since").fill_null(date.min))
                .select(SCORED_COLUMNS)
                .sort(ROW)
            )
            yield forecasts, tallies.join(some.drop_nulls(), on=SERIES, how="semi")
