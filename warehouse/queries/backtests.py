"""The queries behind `backtest`."""

from collections.abc import Sequence

import polars as pl

from schemas.report import BacktestResults
from schemas.settings.model import Model
from warehouse.queries.results import Results

# Each symbol's sessions among its last 251 that some model has no forecast for. The newest
# forecast has no outcome yet, hence the one extra. The bounds let DuckDB skip most files.
_MISSING = """
    WITH pairs AS (SELECT unnest($symbols) AS symbol, unnest($models) AS model),
    sessions AS (
        SELECT symbol, unnest(max(date, $count)) AS as_of
        FROM prices SEMI JOIN pairs USING (symbol)
        WHERE symbol BETWEEN $first AND $last GROUP BY symbol
    ),
    published AS (
        SELECT symbol, model, as_of FROM forecasts
        WHERE symbol BETWEEN $first AND $last AND as_of >= (SELECT min(as_of) FROM sessions)
    )
    SELECT symbol, min(as_of) AS start, max(as_of) AS "end"
    FROM pairs JOIN sessions USING (symbol) ANTI JOIN published USING (symbol, model, as_of)
    GROUP BY symbol ORDER BY symbol
"""


def read_backtests(
    results: Results, models: Sequence[Model], named: Sequence[str], wanted: int
) -> BacktestResults:
    """The tests of the `named` symbols, or of all, and what they lack of `wanted` forecasts."""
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
    tests = results.query(
        "FROM backtests WHERE symbol IN (SELECT unnest(?::VARCHAR[]))", [symbols]
    ).join(pairs, on=["symbol", "model"], how="semi")
    params = {"symbols": pairs["symbol"].to_list(), "models": pairs["model"].to_list()}
    bounds = {"first": min(symbols, default=""), "last": max(symbols, default="")}
    missing = results.query(_MISSING, params | bounds | {"count": wanted + 1})
    return BacktestResults(symbols, pairs, tests, missing)
