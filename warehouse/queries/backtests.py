"""The queries behind `backtest`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

from schemas.report import BacktestResults
from schemas.settings.model import Model
from volatility.comparison import Comparison, compare_models
from volatility.formulas.outcomes import SCORED_COLUMNS, as_now_known, leave_unscored
from warehouse.queries.results import Results

_SERIES_PER_READ = 100

# Each symbol's sessions that some model has no forecast for. The bounds let DuckDB skip most files.
_MISSING = """
    WITH pairs AS (SELECT unnest($symbols) AS symbol, unnest($models) AS model),
    sessions AS (
        SELECT symbol, unnest({dates}) AS as_of
        FROM prices SEMI JOIN pairs USING (symbol)
        WHERE symbol BETWEEN $first AND $last AND date BETWEEN $start AND $end GROUP BY symbol
    ),
    published AS (
        SELECT symbol, model, as_of FROM forecasts
        WHERE symbol BETWEEN $first AND $last AND as_of >= (SELECT min(as_of) FROM sessions)
    )
    SELECT symbol, min(as_of) AS start, max(as_of) AS "end"
    FROM pairs JOIN sessions USING (symbol) ANTI JOIN published USING (symbol, model, as_of)
    GROUP BY symbol ORDER BY symbol
"""
_OF_SERIES = """
    WHERE symbol BETWEEN $first AND $last AND symbol IN (SELECT unnest($symbols))
        AND model IN (SELECT unnest($models))
"""
# The last forecasts' outcomes lie past the end, by 21 sessions: well within a year.
_FORECASTS = f"""
    SELECT {", ".join(SCORED_COLUMNS)} FROM forecasts {_OF_SERIES}
        AND as_of BETWEEN $start AND $end + 366
    ORDER BY symbol, model, as_of
"""


@dataclass(frozen=True)
class Period:
    """The first and last `as_of` to score."""

    start: date = date.min
    end: date = date.max


def read_backtests(
    results: Results, models: Sequence[Model], named: Sequence[str], period: Period, wanted: int
) -> BacktestResults:
    """The tests of the `named` symbols, or of all, and the forecasts that are missing.

    Those are the period's; or, if it has no start, the last `wanted`.
    """
    results.require_symbols(named)
    symbols = sorted(set(named or results.query("SELECT symbol FROM latest")["symbol"]))
    pairs = pl.DataFrame(
        [
            (symbol, model.name, model.returns)
            for model in models
            for symbol in sorted(set(symbols).intersection(model.symbols or symbols))
        ],
        dict.fromkeys(["symbol", "model", "returns"], pl.String),
        orient="row",
    )
    if period == Period() or pairs.is_empty():
        tests = results.query(
            "FROM backtests WHERE symbol IN (SELECT unnest(?::VARCHAR[]))", [symbols]
        )
    else:
        tests = _test_period(results, symbols, [model.name for model in models], period)
    params = {"symbols": pairs["symbol"].to_list(), "models": pairs["model"].to_list()}
    bounds = {"first": min(symbols, default=""), "last": max(symbols, default="")}
    # The newest forecast has no outcome yet, hence the one extra.
    dates = f"max(date, {wanted + 1})" if period.start == date.min else "list(date)"
    missing = results.query(_MISSING.format(dates=dates), params | bounds | vars(period))
    tests = tests.join(pairs, on=["symbol", "model"], how="semi")
    return BacktestResults(symbols, pairs, tests, missing)


def read_comparisons(
    results: Results, pairs: pl.DataFrame, period: Period, each: bool
) -> list[Comparison]:
    """One for each set of models with the same returns, pooled; before it, `each` symbol's own."""
    groups = defaultdict(list)
    by_series = pairs.group_by("symbol", "returns", maintain_order=True).agg("model")
    for symbol, _, models in by_series.iter_rows():
        if len(models) > 1:
            groups[tuple(models)].append(symbol)
    comparisons = []
    for models, symbols in groups.items():
        singly = [[symbol] for symbol in symbols] if each and len(symbols) > 1 else []
        for some in *singly, symbols:
            comparisons.append(
                compare_models(_forecasts(results, some, models, period), models, some)
            )
    return comparisons


def _test_period(
    results: Results, symbols: Sequence[str], models: Sequence[str], period: Period
) -> pl.DataFrame:
    """Rows like those of `backtests`, with the period as their whole history."""
    # Slow to import, and the published tests need neither.
    from schemas.tables.backtests import BacktestTallies
    from volatility.backtests import update_backtests

    return pl.concat(
        update_backtests(forecasts, BacktestTallies.no_rows())[0].filter(sample="all")
        for forecasts in _forecasts(results, symbols, models, period)
    )


def _forecasts(
    results: Results, symbols: Sequence[str], models: Sequence[str], period: Period
) -> Iterator[pl.DataFrame]:
    """The period's forecasts, ready to score, for a few of the sorted symbols at a time."""
    step = max(_SERIES_PER_READ // len(models), 1)
    for first in range(0, len(symbols), step):
        some = list(symbols[first : first + step])
        series = {"symbols": some, "models": list(models), "first": some[0], "last": some[-1]}
        forecasts = results.query(_FORECASTS, series | vars(period))
        revised = results.query(f"FROM revised_returns {_OF_SERIES}", series)
        later = leave_unscored(pl.col("as_of") > period.end)
        yield as_now_known(forecasts, revised).with_columns(later)
