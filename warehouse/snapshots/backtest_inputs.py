"""The forecasts that the backtests have yet to score."""

from collections.abc import Iterator, Sequence
from datetime import date

import polars as pl

from schemas.tables.backtests import BacktestTallies
from schemas.tables.base import ROW, SERIES
from schemas.tables.forecasts import Forecasts
from warehouse.snapshots.draft import Draft

_SERIES_AT_A_TIME = 1000


def unscored_forecasts(
    draft: Draft, earliest: pl.DataFrame, columns: Sequence[str]
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """For series that changed from an `earliest` as_of on: forecasts, and the tallies before."""
    tallies = draft.read(BacktestTallies)
    only_appended = pl.col("as_of") > pl.col("seen_through")
    resume = earliest.join(tallies, on=SERIES, how="left").select(
        *SERIES, since=pl.when(only_appended).then("resume_from")
    )
    # By year, so that one series that must start over does not drag the others' history in.
    for (year,), group in resume.group_by(pl.col("since").dt.year().alias("year")):
        for some in group.sort(SERIES).iter_slices(_SERIES_AT_A_TIME // (1 if year else 5)):
            since = some.select(pl.min("since")).item() or date.min
            forecasts = (
                draft.scan(Forecasts, some["symbol"].to_list(), since)
                .join(some.lazy(), on=SERIES)
                .filter(pl.col("as_of") >= pl.col("since").fill_null(date.min))
                .select(columns)
                .sort(ROW)
            )
            yield forecasts.collect(), tallies.join(some.drop_nulls(), on=SERIES, how="semi")
