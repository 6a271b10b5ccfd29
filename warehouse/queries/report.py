"""The queries behind `report` and a run's summary."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter

import polars as pl

from schemas.fit_summary import FitSummary
from schemas.report import SymbolReport, Track, Universe
from schemas.settings.model import Model
from warehouse.queries.results import Results
from warehouse.snapshots.manifest import Manifest

_SYMBOLS_PER_READ = 64

_STANDING = """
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
_FORECAST_COLUMNS = """
    symbol, model, as_of, target_date, previous_date, daily_return, volatility,
    value_at_risk_95, value_at_risk_99, status
"""


def read_universe(results: Results, configured: Sequence[Model]) -> Universe:
    """`latest`, and the settings that its rows were made with. `configured` gives their order."""
    published = set(results.query("SELECT DISTINCT model FROM latest")["model"])
    by_name = {model.name: model for model in configured}
    names = [name for name in dict.fromkeys([*by_name, *sorted(published)]) if name in published]
    definitions = Manifest.of(results.snapshot).models
    models = {
        name: Model.model_validate(definitions.get(name, {}) | {"name": name}) for name in names
    }
    latest = results.query(
        "FROM latest ORDER BY symbol, list_position(?::VARCHAR[], model)", [names]
    )
    return Universe(models, latest)


def read_standing(results: Results) -> pl.DataFrame:
    """For each row of `latest`: its fit's half_life and long_run_volatility, and its Basel zone."""
    return results.query(_STANDING)


def read_history(results: Results, model: str | None) -> pl.DataFrame:
    """The spread of annualised volatility across symbols: date, n, low, median and high."""
    return results.query(_HISTORY, [model])


def read_dossiers(
    results: Results, universe: Universe, symbols: Sequence[str]
) -> Iterator[SymbolReport]:
    """Many symbols to a query, since each query opens every file of its table."""
    ordered = sorted(symbols)
    for first in range(0, len(ordered), _SYMBOLS_PER_READ):
        yield from _dossiers(results, universe, ordered[first : first + _SYMBOLS_PER_READ])


def _dossiers(results: Results, universe: Universe, symbols: list[str]) -> Iterator[SymbolReport]:
    latest = universe.latest.filter(pl.col("symbol").is_in(symbols))
    fit_dates = latest["fit_as_of"].drop_nulls().unique().to_list()

    def read(table: str, columns: str = "*", order: str = "") -> pl.DataFrame:
        query = f"SELECT {columns} FROM {table} WHERE {_among('symbol', symbols)} {order}"
        return results.query(query, symbols)

    def of_fits(table: str) -> Callable[..., pl.DataFrame]:
        where = f"{_among('symbol', symbols)} AND {_among('as_of', fit_dates)}"
        rows = results.query(f"FROM {table} WHERE {where}", [*symbols, *fit_dates])
        return _by(rows, "symbol", "model", "as_of")

    prices, alerts = (
        _by(read(table, order="ORDER BY date"), "symbol") for table in ("prices", "price_alerts")
    )
    fits, coefficients, diagnostics = map(of_fits, ("fits", "coefficients", "diagnostics"))
    histories = [
        _by(rows, "symbol", "model")
        for rows in (
            read("conditional_volatility", order="ORDER BY date"),
            read("forecasts", _FORECAST_COLUMNS, "ORDER BY as_of"),
            read(
                "coefficients",
                "symbol, model, as_of, term, estimate, robust_std_error",
                "ORDER BY as_of",
            ),
            read("backtests"),
        )
    ]
    for symbol, rows in groupby(latest.to_dicts(), itemgetter("symbol")):
        tracks = []
        for row in rows:
            key = symbol, row["model"], row["fit_as_of"]
            fit = next(fits(*key).iter_rows(named=True), None)
            model = universe.models[row["model"]]
            summary = FitSummary(model, row, fit, coefficients(*key), diagnostics(*key))
            tracks.append(Track(summary, *(history(*key[:2]) for history in histories)))
        yield SymbolReport(symbol, prices(symbol), alerts(symbol), tracks)


def _among(column: str, values: Sequence[object]) -> str:
    """A parameter for each value: unlike a list, those let DuckDB skip row groups."""
    return f"{column} IN ({', '.join('?' * len(values))})" if values else "false"


def _by(rows: pl.DataFrame, *key: str) -> Callable[..., pl.DataFrame]:
    groups = rows.partition_by(key, as_dict=True)
    return lambda *values: groups.get(values, rows.clear())
