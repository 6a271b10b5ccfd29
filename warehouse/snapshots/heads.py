"""Heads beside the published forecasts, and what is derived from them."""

from datetime import datetime

import polars as pl

from schemas.tables.base import ROW, SERIES
from schemas.tables.bookkeeping import Outdated
from schemas.tables.forecasts import Forecasts
from schemas.tables.heads import HeadAlerts, Heads
from warehouse.snapshots.draft import Draft
from warehouse.snapshots.update import unchanged


def as_published(draft: Draft, heads: pl.DataFrame) -> pl.DataFrame:
    """New heads as their rows will stand, and against what was published a session before."""
    before = heads.select(*SERIES, as_of="previous_as_of").drop_nulls()
    published = draft.lookup(Forecasts, pl.concat([heads.select(ROW), before]))
    earlier = published.select(*SERIES, previous_as_of="as_of", earlier="volatility")
    revised = (pl.col("previous_volatility") - pl.col("earlier")).fill_null(0)
    return (
        heads.update(unchanged(heads, published).drop("fingerprint"), on=ROW)
        .join(earlier, on=[*SERIES, "previous_as_of"], how="left")
        .with_columns(
            pl.col("volatility_change", "change_from_revisions") + revised,
            previous_volatility=pl.coalesce("earlier", "previous_volatility"),
        )
    )


def newest_alerts(draft: Draft, heads: pl.DataFrame) -> pl.DataFrame:
    """Each symbol's alerts at its newest head: a model that lags must not set them back."""
    newest = heads.sort("as_of", ~pl.col("outdated"), "model").unique("symbol", keep="last")
    return draft.read(HeadAlerts).join(newest, on=SERIES, how="semi")


def head_dates(draft: Draft) -> pl.DataFrame:
    """The key of each series' newest row."""
    return draft.scan(Heads).select(ROW).collect()


def as_history(latest: pl.DataFrame, run_id: str, published_at: datetime) -> pl.DataFrame:
    """Rows of `latest` as rows of `latest_history`."""
    return latest.with_columns(
        forecast_run_id="run_id", run_id=pl.lit(run_id), published_at=pl.lit(published_at)
    )


def heads_with_state(draft: Draft) -> pl.DataFrame:
    """The heads, with whether each is `outdated`."""
    heads = draft.read(Heads)
    marked = draft.lookup(Outdated, heads.select(ROW)).select(*ROW, outdated=pl.lit(True))
    return heads.join(marked, on=ROW, how="left").with_columns(pl.col("outdated").fill_null(False))
