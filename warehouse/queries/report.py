"""The queries behind `report` and a run's summary."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

import polars as pl

from schemas.report import PortfolioRisk, SymbolBatch, Universe
from schemas.settings.model import Model
from schemas.settings.portfolio import Portfolio
from volatility.formulas.outcomes import NEXT_RETURN, as_now_known
from warehouse.queries.by_key import read_among
from warehouse.queries.fit_summaries import published_models
from warehouse.queries.results import Results

_SERIES_PER_READ = 128
_SERIES = ["symbol", "model"]

# A row with no `method` tells only by its status that EWMA stood in.
_LATEST = """
    SELECT latest.*, source, week_mask, (method IS NULL AND status = 'fallback')
        OR (coalesce(method = 'ewma', false) AND NOT list_contains(?::VARCHAR[], model)) AS by_ewma
    FROM latest
    LEFT JOIN _symbol_sources USING (symbol)
    LEFT JOIN (SELECT symbol, model, week_mask FROM _heads) USING (symbol, model)
    ORDER BY symbol, list_position(?::VARCHAR[], model)
"""
# A head keeps `frozen_price` when `latest` has moved on to `no_new_price`.
_DETAILS = """
    SELECT l.symbol, l.model, f.half_life, f.long_run_volatility, frozen_since
    FROM latest l
    LEFT JOIN (
        SELECT symbol, model, as_of, half_life, long_run_volatility FROM fits
        SEMI JOIN (SELECT symbol, model, fit_as_of AS as_of FROM latest)
        USING (symbol, model, as_of)
    ) f USING (symbol, model)
    LEFT JOIN (
        SELECT symbol, max(date) AS frozen_since FROM price_alerts
        WHERE kind = 'frozen'
            AND symbol IN (SELECT symbol FROM _heads WHERE reason = 'frozen_price')
        GROUP BY symbol
    ) USING (symbol)
"""
_TRAFFIC_LIGHTS = "FROM backtests WHERE test = 'traffic_light_250' AND measure = 'value_at_risk_99'"
# On a date that few symbols share, such as a weekend or a delisted symbol's last day, the
# quantiles would jump because the sample changed.
_HISTORY = """
    WITH series AS (
        SELECT unnest($symbols) AS symbol, unnest($models) AS model, unnest($sources) AS source
    ), daily AS (
        SELECT source, as_of, count(*) AS n,
               quantile_cont(annualized_volatility, [0.1, 0.5, 0.9]) AS quantiles
        FROM forecasts JOIN series USING (symbol, model)
        WHERE status NOT IN ('stale', 'unavailable') GROUP BY source, as_of
    )
    SELECT source, as_of AS date, n,
           quantiles[1] AS low, quantiles[2] AS median, quantiles[3] AS high
    FROM daily
    QUALIFY 3 * n > max(n) OVER (PARTITION BY source) AND 2 * n > max(n) OVER (
        PARTITION BY source
        ORDER BY as_of RANGE BETWEEN INTERVAL 3 DAYS PRECEDING AND INTERVAL 3 DAYS FOLLOWING
    )
    ORDER BY source, as_of
"""
_FORECASTS = """
    SELECT symbol, model, as_of, previous_date, daily_return, volatility, ewma_volatility,
           value_at_risk_95, value_at_risk_99, status
    FROM forecasts
"""
_REVISED_SESSIONS = """
    SELECT f.portfolio AS symbol, f.model, f.as_of AS date, NULL::DOUBLE AS daily_return,
           max(unscored_through) AS unscored_through
    FROM portfolio_forecasts f
    JOIN revised_returns r ON (r.model, r.date) = (f.model, f.as_of)
    LEFT JOIN portfolio_contributions c
        ON (c.portfolio, c.as_of, c.symbol) = (f.portfolio, f.previous_date, r.symbol)
    WHERE f.portfolio = ? AND (c.symbol IS NOT NULL OR list_contains(?::VARCHAR[], r.symbol))
    GROUP BY f.portfolio, f.model, f.as_of
"""
_PRICES = "SELECT symbol, date, close, adj_close FROM prices"
_PATHS = "SELECT * EXCLUDE (as_of) FROM conditional_volatility"
_COEFFICIENTS = "SELECT symbol, model, as_of, term, estimate, robust_std_error FROM coefficients"


def read_universe(results: Results, configured: Sequence[Model]) -> Universe:
    """`latest`, and the settings that its rows were made with. `configured` gives their order."""
    published = set(results.query("SELECT DISTINCT model FROM latest")["model"])
    ordered = dict.fromkeys([*(model.name for model in configured), *sorted(published)])
    names = [name for name in ordered if name in published]
    models = published_models(results, names)
    ewma = [name for name, model in models.items() if model.variance == "ewma"]
    return Universe(models, results.query(_LATEST, [ewma, names]))


def with_details(results: Results, universe: Universe) -> Universe:
    """With each row's half_life and long_run_volatility, and `frozen_since` if it is frozen."""
    details = results.query(_DETAILS)
    latest = universe.latest.join(details, on=_SERIES, how="left", maintain_order="left")
    return replace(universe, latest=latest)


def read_traffic_lights(results: Results) -> pl.DataFrame:
    """Each series' test of its last 99% VaRs."""
    return results.query(_TRAFFIC_LIGHTS)


def read_recent_alerts(results: Results, since: date) -> pl.DataFrame:
    """The alerts that were raised, or judged anew, from a date on."""
    return results.query("FROM price_alerts WHERE greatest(date, revised_on) >= ?", [since])


def read_history(results: Results, series: pl.DataFrame) -> pl.DataFrame:
    """The spread of annualised volatility across each `source` of some series.

    The columns are source, date, n, low, median and high.
    """
    lists = {f"{name}s": series[name].to_list() for name in (*_SERIES, "source")}
    return results.query(_HISTORY, lists)


def with_outcomes(
    results: Results, risk: PortfolioRisk, configured: Sequence[Portfolio]
) -> PortfolioRisk:
    """With `outcome` in its history: the P&L that followed a row, if the backtests score it."""
    name = risk.latest["portfolio"]
    rates = [s for book in configured if book.name == name for s in book.exchange_rates.values()]
    series = risk.history.with_columns(symbol="portfolio", daily_return="pnl")
    known = as_now_known(series, results.query(_REVISED_SESSIONS, [name, rates]))
    return replace(risk, history=risk.history.hstack(known.select(outcome=NEXT_RETURN)))


def read_symbol_batches(
    results: Results, universe: Universe, symbols: Sequence[str]
) -> Iterator[SymbolBatch]:
    """All that is published of the symbols, a few at a time."""
    ordered, step = sorted(symbols), _SERIES_PER_READ // len(universe.models or [1]) or 1
    for first in range(0, len(ordered), step):
        yield _read_batch(results, universe.latest, ordered[first : first + step])


def _read_batch(results: Results, latest: pl.DataFrame, symbols: list[str]) -> SymbolBatch:
    latest = latest.filter(pl.col("symbol").is_in(symbols))
    newest_fits = latest.select(*_SERIES, as_of="fit_as_of").drop_nulls()

    def read(select: str, order: str = "") -> pl.DataFrame:
        return read_among(results, select, order, symbol=symbols)

    def of_newest_fits(table: str) -> pl.DataFrame:
        dates = newest_fits["as_of"].unique().to_list()
        rows = read_among(results, f"FROM {table}", symbol=symbols, as_of=dates)
        return rows.join(newest_fits, on=newest_fits.columns, how="semi", maintain_order="left")

    forecasts = read(_FORECASTS, "symbol, model, as_of")
    return SymbolBatch(
        latest=latest,
        prices=read(_PRICES, "symbol, date"),
        alerts=read("FROM price_alerts", "symbol, date"),
        paths=read(_PATHS, "symbol, model, date"),
        forecasts=as_now_known(forecasts, read("FROM revised_returns")),
        estimates=read(_COEFFICIENTS, "symbol, model, term, as_of"),
        backtests=read("FROM backtests"),
        fits=of_newest_fits("fits"),
        coefficients=of_newest_fits("coefficients"),
        diagnostics=of_newest_fits("diagnostics"),
    )
