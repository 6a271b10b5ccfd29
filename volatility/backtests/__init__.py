"""Backtests of the published forecasts, kept current at a cost that does not grow with history."""

import numpy as np
import polars as pl

from schemas.tables.backtests import Backtests, BacktestTallies
from volatility.arrays import Floats, Ints
from volatility.backtests.scoring import RECENT, SUMS, Scores, add_up, recent_starts, score
from volatility.backtests.statistics import ZONES, run_tests

SCORED_COLUMNS = (
    *("symbol", "model", "as_of", "previous_date", "daily_return", "status"),
    *("volatility", "ewma_volatility", "expected_shortfall_975"),
    *("value_at_risk_95", "value_at_risk_975", "value_at_risk_99"),
)
_PAIR = ("symbol", "model")
_SPAN = ("first_as_of", "last_as_of")


def update_backtests(
    forecasts: pl.DataFrame, tallies: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows of `backtests`, and the new tallies, of each symbol and model in `forecasts`.

    `forecasts` is sorted by symbol, model and as_of, and starts at each tally's `resume_from`, or
    at the beginning where there is no tally. Leave a tally out if a forecast up to its
    `seen_through` was added, changed or withdrawn since.
    """
    if forecasts.is_empty():
        return Backtests.no_rows(), BacktestTallies.no_rows()
    changes = pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in _PAIR)
    starts = forecasts.select(changes.arg_true()).to_series().to_numpy().astype(np.int64)
    stops = np.append(starts[1:], forecasts.height)
    scores = score(forecasts, stops)
    cuts = recent_starts(scores.scored, starts, stops)
    pairs, dates = forecasts.select(_PAIR)[starts], forecasts["as_of"]

    before = pairs.join(tallies, on=_PAIR, how="left", maintain_order="left")
    older = before.select(SUMS).fill_null(0).to_numpy(order="c", writable=True)
    older_span = _join_spans(before, _add(scores, dates, starts, cuts, stops, older))
    recent = np.zeros_like(older)
    recent_span = _add(scores, dates, cuts, stops, stops, recent)

    rows = _rows(
        pl.concat(
            [
                pairs.hstack(_join_spans(older_span, recent_span)),
                pairs.hstack(recent_span),
            ]
        ),
        np.vstack([older + recent, recent]),
    )
    folded = pairs.with_columns(*older_span, *pl.DataFrame(older, SUMS, orient="row"))
    folded = folded.with_columns(resume_from=dates[cuts], seen_through=dates[stops - 1])
    return rows, folded.select(BacktestTallies.polars_schema().names())


def _add(
    scores: Scores, dates: pl.Series, starts: Ints, stops: Ints, run_stops: Ints, sums: Floats
) -> pl.DataFrame:
    """Add each stretch to `sums`, and give the dates of its first and last scored forecast."""
    spans = np.full((len(starts), 2), -1)
    add_up(scores, starts, stops, run_stops, sums, spans)
    ends = (pl.Series(rows).replace(-1, None) for rows in spans.T)
    return pl.DataFrame({name: dates.gather(rows) for name, rows in zip(_SPAN, ends, strict=True)})


def _join_spans(earlier: pl.DataFrame, later: pl.DataFrame) -> pl.DataFrame:
    first, last = _SPAN
    return pl.DataFrame(
        [earlier[first].fill_null(later[first]), later[last].fill_null(earlier[last])]
    )


def _rows(samples: pl.DataFrame, sums: Floats) -> pl.DataFrame:
    """One row per sample and test. The samples are every pair's whole history, then its recent."""
    results = run_tests(dict(zip(SUMS, np.ascontiguousarray(sums.T), strict=True)))
    pairs, absent = samples.height // 2, np.full(samples.height, np.nan)
    figures = {
        name: np.column_stack([columns.get(name, absent) for *_, columns in results]).ravel()
        for name in {name for *_, columns in results for name in columns}
    }
    labels = pl.DataFrame(
        [
            (measure, test + suffix, sample)
            for suffix, sample in (("", "all"), (f"_{RECENT}", f"last_{RECENT}"))
            for measure, test, _ in results
        ],
        ["measure", "test", "sample"],
        orient="row",
    )
    # Each pair's rows together, and none for a test with nothing to score.
    pair, label = np.divmod(np.arange(pairs * labels.height), labels.height)
    sample = pair + pairs * (label // len(results))
    cell = sample * len(results) + label % len(results)
    kept = figures["n_obs"][cell] > 0
    cell = cell[kept]
    rows: pl.DataFrame = samples[sample[kept]].with_columns(
        *labels[label[kept]],
        *(pl.Series(name, values[cell], nan_to_null=True) for name, values in figures.items()),
    )
    schema = Backtests.polars_schema()
    zones = pl.Series(ZONES).gather(rows["zone"].cast(pl.UInt32))
    return rows.with_columns(zone=zones).select(schema.names()).cast(schema)
