"""Which dates each series should have, and which of them need no computing."""

from collections.abc import Mapping

import polars as pl

from schemas.tables.base import ROW, SERIES
from schemas.tables.bookkeeping import ComparedInputs, Coverage, Outdated
from schemas.tables.forecasts import Forecasts
from volatility.batches.coverage import merge_spans, reached_by_nights
from warehouse.snapshots.draft import Draft

_LONGEST_HOLIDAY = 7  # days
_SYMBOLS_AT_A_TIME = 500


def extend_coverage(draft: Draft, spans: pl.DataFrame) -> None:
    """Add spans that have been computed."""
    draft.replace(Coverage, merge_spans(pl.concat([draft.read(Coverage), spans], how="diagonal")))


def reset_coverage(draft: Draft, coverage: pl.DataFrame) -> None:
    """Set the coverage, and have the symbols whose spans differ compared with it."""
    before = draft.read(Coverage)
    draft.replace(Coverage, coverage)
    differing = pl.concat([before, coverage.select(before.columns)]).unique(keep="none")
    changed = pl.col("symbol").is_in(differing["symbol"].implode())
    unknown = pl.when(~changed).then("context")
    draft.replace(ComparedInputs, draft.read(ComparedInputs).with_columns(unknown))


def rename_coverage(draft: Draft, renames: Mapping[str, str]) -> None:
    """Pass the dates of renamed symbols on to their new names, with those between the two.

    The old names keep theirs, so that their forecasts come back if the rename is dropped.
    """
    coverage = draft.read(Coverage)
    if not coverage["symbol"].is_in(list(renames)).any():
        return
    renamed = pl.col("symbol").replace(renames)
    ends = reached_by_nights(coverage).group_by(renamed, "model")
    between = ends.agg(first=pl.min("reached"), last=pl.max("reached"), nightly=True)
    spans = [coverage, coverage.with_columns(renamed), between]
    reset_coverage(draft, merge_spans(pl.concat(spans)))


def published_coverage(draft: Draft) -> pl.DataFrame:
    """The coverage that the forecasts show, for a snapshot that has no record of it."""
    symbols = draft.scan(Forecasts).select("symbol").unique().sort("symbol").collect()
    spans = [Coverage.no_rows()]
    for some in symbols.iter_slices(_SYMBOLS_AT_A_TIME):
        rows = draft.scan(Forecasts, some["symbol"].to_list())
        days = rows.select(*SERIES, first="as_of", last="as_of", nightly=True).collect()
        spans.append(merge_spans(days, _LONGEST_HOLIDAY))
    return pl.concat(spans)


def due_rows(draft: Draft) -> pl.DataFrame:
    """The keys of the forecasts that the next night must make."""
    return draft.scan(Outdated).filter("due").select(ROW).collect()


def up_to_date_rows(draft: Draft, model: str, spans: pl.DataFrame) -> pl.DataFrame:
    """The symbol and as_of of forecasts around the spans that need not be computed again."""
    since, until = spans.select(pl.min("first"), pl.max("last")).row(0)
    published, outdated = (
        draft.scan(table, spans["symbol"].unique().to_list(), since, until)
        .filter(model=model)
        .select("symbol", "as_of")
        for table in (Forecasts, Outdated)
    )
    return published.join(outdated, on=["symbol", "as_of"], how="anti").collect()
