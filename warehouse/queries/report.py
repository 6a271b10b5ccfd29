"""The queries behind `report` and a run's summary."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import polars as pl

from schemas.report import ModelResults, SymbolReport, Universe
from schemas.settings.model import Model
from volatility.formulas.outcomes import as_now_known
from warehouse.queries.by_key import read_by_key
from warehouse.queries.fit_summaries import published_models, read_fits
from warehouse.queries.results import Results

_SYMBOLS_PER_READ = 64

# A row with no `method` tells only by its status that EWMA stood in.
_LATEST = """
    SELECT *, (method IS NULL AND status = 'fallback')
        OR (coalesce(method = 'ewma', false) AND NOT list_contains(?::VARCHAR[], model)) AS by_ewma
    FROM latest ORDER BY symbol, list_position(?::VARCHAR[], model)
"""
_TABLE_FIGURES = """
    SELECT l.symbol, l.model, f.half_life, f.long_run_volatility, b.zone
    FROM latest l
    LEFT JOIN (
        SELECT symbol, model, as_of, half_life, long_run_volatility FROM fits
        SEMI JOIN (SELECT symbol, model, fit_as_of AS as_of FROM latest)
        USING (symbol, model, as_of)
    ) f USING (symbol, model)
    LEFT JOIN (
        SELECT symbol, model, zone FROM backtests
        WHERE test = 'traffic_light_250' AND measure = 'value_at_risk_99' AND n_obs = 250
    ) b USING (symbol, model)
"""
# On a date that few symbols share, such as a weekend or a delisted symbol's last day, the
# quantiles would jump because the sample changed.
_HISTORY = """
    WITH daily AS (
        SELECT as_of, count(*) AS n,
               quantile_cont(annualized_volatility, [0.1, 0.5, 0.9]) AS quantiles
        FROM forecasts WHERE model = ? AND status NOT IN ('stale', 'unavailable') GROUP BY as_of
    )
    SELECT as_of AS date, n, quantiles[1] AS low, quantiles[2] AS median, quantiles[3] AS high
    FROM daily
    QUALIFY 3 * n > max(n) OVER () AND 2 * n > max(n) OVER (
        ORDER BY as_of RANGE BETWEEN INTERVAL 3 DAYS PRECEDING AND INTERVAL 3 DAYS FOLLOWING
    )
    ORDER BY as_of
"""
_FORECASTS = """
    SELECT symbol, model, as_of, previous_date, daily_return, volatility,
           value_at_risk_95, value_at_risk_99, status
    FROM forecasts
"""
_COEFFICIENTS = "SELECT symbol, model, as_of, term, estimate, robust_std_error FROM coefficients"


def read_universe(results: Results, configured: Sequence[Model]) -> Universe:
    """`latest`, and the settings that its rows were made with. `configured` gives their order."""
    published = set(results.query("SELECT DISTINCT model FROM latest")["model"])
    ordered = dict.fromkeys([*(model.name for model in configured), *sorted(published)])
    names = [name for name in ordered if name in published]
    models = published_models(results, names)
    ewma = [name for name, model in models.items() if model.variance == "ewma"]
    return Universe(models, results.query(_LATEST, [ewma, names]))


def read_table_figures(results: Results) -> pl.DataFrame:
    """For each row of `latest`: its fit's half_life and long_run_volatility, and its Basel zone."""
    return results.query(_TABLE_FIGURES)


def read_history(results: Results, model: str | None) -> pl.DataFrame:
    """The spread of annualised volatility across symbols: date, n, low, median and high."""
    return results.query(_HISTORY, [model])


def read_symbol_reports(
    results: Results, universe: Universe, symbols: Sequence[str]
) -> Iterator[SymbolReport]:
    """What each symbol's page shows, in the order of the symbols."""
    ordered = sorted(symbols)
    for first in range(0, len(ordered), _SYMBOLS_PER_READ):
        yield from _read_batch(results, universe, ordered[first : first + _SYMBOLS_PER_READ])


def _read_batch(results: Results, universe: Universe, symbols: list[str]) -> Iterator[SymbolReport]:
    prices, alerts = (
        read_by_key(results, select, ["symbol"], "date", symbol=symbols)
        for select in ("SELECT symbol, date, close, adj_close FROM prices", "FROM price_alerts")
    )
    paths, forecasts, revised, coefficients, backtests = (
        read_by_key(results, select, ["symbol", "model"], order, symbol=symbols)
        for select, order in (
            ("FROM conditional_volatility", "date"),
            (_FORECASTS, "as_of"),
            ("FROM revised_returns", ""),
            (_COEFFICIENTS, "as_of"),
            ("FROM backtests", ""),
        )
    )
    latest = universe.latest.filter(pl.col("symbol").is_in(symbols))
    fits = read_fits(results, latest, universe.models)
    for symbol, own in groupby(fits, lambda fit: fit.latest["symbol"]):
        models = []
        for fit in own:
            key = symbol, fit.model.name
            scored = as_now_known(forecasts(*key), revised(*key))
            models.append(
                ModelResults(fit, paths(*key), scored, coefficients(*key), backtests(*key))
            )
        yield SymbolReport(symbol, prices(symbol), alerts(symbol), models)
