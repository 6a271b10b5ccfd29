"""Spans of dates, `first` to `last`, by symbol and model."""

import polars as pl

from schemas.tables.base import ROW, SERIES


def merge_spans(spans: pl.DataFrame, gap: int = 1) -> pl.DataFrame:
    """Join the spans that overlap, or start at most `gap` days after the one before."""
    reached = pl.col("last").cum_max().shift().over(SERIES)
    starts = ((pl.col("first") - reached).dt.total_days() > gap).fill_null(True)
    return (
        spans.sort(*SERIES, "first")
        .group_by(*SERIES, starts.cum_sum().alias("span"), maintain_order=True)
        .agg(pl.min("first"), pl.max("last"), pl.col("nightly").any())
        .drop("span")
    )


def within(keys: pl.DataFrame, spans: pl.DataFrame) -> pl.DataFrame:
    """The rows whose `as_of` lies in one of the merged spans, with that span's columns."""
    return (
        keys.sort(ROW)
        .join_asof(
            spans.sort(*SERIES, "first"),
            left_on="as_of",
            right_on="first",
            by=SERIES,
            check_sortedness=False,
        )
        .filter(pl.col("as_of") <= pl.col("last"))
    )


def reached_by_nights(coverage: pl.DataFrame) -> pl.DataFrame:
    """The date that each series' next night starts after: its last night's, else its newest."""
    last = pl.col("last")
    return coverage.group_by(SERIES).agg(
        reached=pl.coalesce(last.filter("nightly").max(), last.max())
    )


def overlap(spans: pl.DataFrame, coverage: pl.DataFrame) -> pl.DataFrame:
    """The parts of one model's spans that are covered."""
    both = spans.join(coverage, on="symbol", suffix="_covered").with_columns(
        first=pl.max_horizontal("first", "first_covered"),
        last=pl.min_horizontal("last", "last_covered"),
        nightly=False,
    )
    return both.filter(pl.col("first") <= pl.col("last")).select(spans.columns)
