"""Backtests of the published forecasts, kept current at a cost that does not grow with history."""

import numpy as np
import polars as pl

from schemas.tables.backtests import Backtests, BacktestTallies
from schemas.tables.base import SERIES
from volatility.arrays import Ints
from volatility.backtests.scoring import RECENT, SUMS, Scores, add_up, recent_starts, score
from volatility.backtests.statistics import ZONES, run_tests
from volatility.formulas.outcomes import SCORED_COLUMNS

__all__ = ["SCORED_COLUMNS", "update_backtests"]

# A tally stays valid whatever becomes of this many newest forecasts, since corrections and
# screening's second thoughts mostly concern those.
_UNSETTLED = 21
_DATES = ("first_as_of", "last_as_of")


def update_backtests(
    forecasts: pl.DataFrame, tallies: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows of `backtests`, and the new tallies, of each symbol and model in `forecasts`.

    `forecasts` is sorted by symbol, model and as_of, and starts at each tally's `resume_from`, or
    at the beginning where there is no tally. Leave a tally out if a forecast or return
    up to its `seen_through` was added, changed or withdrawn since.
    """
    if forecasts.is_empty():
        return Backtests.no_rows(), BacktestTallies.no_rows()
    changes = pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in SERIES)
    starts = forecasts.select(changes.arg_true()).to_series().to_numpy().astype(np.int64)
    stops = np.append(starts[1:], forecasts.height)
    settled = np.maximum(starts, stops - 1 - _UNSETTLED)
    scores = score(forecasts)
    folds, cuts = (recent_starts(scores.long.scored, starts, ends) for ends in (settled, stops))
    pairs, dates = forecasts.select(SERIES)[starts], forecasts["as_of"]

    before = pairs.join(tallies, on=SERIES, how="left", maintain_order="left")
    older = _extend(before, scores, dates, starts, folds, stops)
    whole = _extend(older, scores, dates, folds, stops, stops)
    recent = _extend(before.clear(pairs.height), scores, dates, cuts, stops, stops)
    seen_through = pl.max_horizontal(pl.lit(dates[settled]), pl.lit(before["seen_through"]))
    folded = pairs.with_columns(*older, resume_from=dates[folds], seen_through=seen_through)
    return _rows(pairs, whole, recent), folded


def _extend(
    tally: pl.DataFrame, scores: Scores, dates: pl.Series, starts: Ints, ends: Ints, stops: Ints
) -> pl.DataFrame:
    """Each series' tally, with its forecasts starts[i]:ends[i] added."""
    sums = tally.select(SUMS).fill_null(0).to_numpy(order="c", writable=True)
    spans = np.full((len(starts), 2), -1)
    add_up(scores, starts, ends, stops, sums, spans)
    first, last = (dates.gather(pl.Series(rows).replace(-1, None)) for rows in spans.T)
    return pl.DataFrame(sums, SUMS, orient="row").with_columns(
        first_as_of=tally["first_as_of"].fill_null(first),
        last_as_of=last.fill_null(tally["last_as_of"]),
    )


def _rows(pairs: pl.DataFrame, whole: pl.DataFrame, recent: pl.DataFrame) -> pl.DataFrame:
    """One row per series and test that has something to score, in the order of the series."""
    labels, columns = [], []
    for tally, sample, suffix in (whole, "all", ""), (recent, f"last_{RECENT}", f"_{RECENT}"):
        days = {name: tally[name].to_physical().to_numpy() for name in _DATES}
        for measure, test, figures in run_tests({name: tally[name].to_numpy() for name in SUMS}):
            labels.append({"sample": sample, "measure": measure, "test": test + suffix})
            columns.append(figures | days)
    missing, schema = np.full(pairs.height, np.nan), Backtests.polars_schema()
    tables = {  # series x test
        name: np.column_stack([own.get(name, missing) for own in columns])
        for name in set[str]().union(*columns)
    }
    scored = tables["n_obs"] > 0
    series, tests = scored.nonzero()
    rows = pl.DataFrame({name: table[scored] for name, table in tables.items()}, nan_to_null=True)
    rows = rows.cast(dict.fromkeys([*_DATES, "zone"], pl.Int32))
    rows = rows.with_columns(
        *pairs[series], *pl.DataFrame(labels)[tests], zone=pl.Series(ZONES).gather(rows["zone"])
    )
    return rows.select(schema.names()).cast(schema)
