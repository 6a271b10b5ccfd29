"""A batch of published rows, cut by symbol and model.

polars works on the whole batch here. A call of it for each symbol would take most of a build.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any

import polars as pl

from reports.site.model_tab import Columns, ModelTab
from reports.site.statistical_tests import Row, TrackRecord, diagnostic_rows, judged
from reports.universe import CAUSE, CHANGE
from schemas.report import SymbolBatch
from schemas.settings.model import Model
from volatility.comparison import score_models
from volatility.formulas.outcomes import NEXT_RETURN

_SERIES = ("symbol", "model")
_ROUNDING = 1e-9  # of a mean, in volatilities


@dataclass(frozen=True)
class SymbolResults:
    """All that is published of one symbol."""

    symbol: str
    prices: Columns
    alerts: list[Row]
    tabs: list[ModelTab]


def split_batch(batch: SymbolBatch, models: Mapping[str, Model]) -> list[SymbolResults]:
    """In the order of the symbols."""
    scored = batch.forecasts.select(
        *(*_SERIES, "as_of", "volatility", "value_at_risk_95", "value_at_risk_99"),
        outcome=NEXT_RETURN,
    )
    prices, alerts = _columns_by(batch.prices, "symbol"), _rows_by(batch.alerts, "symbol")
    paths, forecasts = (_columns_by(rows, *_SERIES) for rows in (_paths(batch, models), scored))
    estimates = _columns_by(batch.estimates, *_SERIES, "term")
    fits, coefficients, diagnostics, backtests = (
        _rows_by(rows, *_SERIES)
        for rows in (batch.fits, batch.coefficients, batch.diagnostics, judged(batch.backtests))
    )
    scores = {(row["symbol"], row["model"]): row for row in _scores(batch, models)}

    def tab(latest: Row) -> ModelTab:
        key = symbol, name = latest["symbol"], latest["model"]
        return ModelTab(
            model=models[name],
            latest=latest,
            fit=next(iter(fits[key]), None),
            coefficients=coefficients[key],
            diagnostics=diagnostic_rows(diagnostics[key], models[name]),
            record=TrackRecord(backtests[key]),
            score=scores.get(key),
            path=paths(*key),
            forecasts=forecasts(*key),
            estimates={term: estimates(*key, term) for term in models[name].terms},
            doubtful_dates=[a["date"] for a in alerts[symbol] if a["action"] == "filter_only"],
        )

    latest = batch.latest.with_columns(CHANGE, CAUSE).to_dicts()
    return [
        SymbolResults(symbol, prices(symbol), alerts[symbol], list(map(tab, rows)))
        for symbol, rows in groupby(latest, itemgetter("symbol"))
    ]


def _paths(batch: SymbolBatch, models: Mapping[str, Model]) -> pl.DataFrame:
    """The in-sample paths with their `mean`."""
    paths, move, volatility = batch.paths, pl.col("daily_return"), pl.col("volatility")
    # Paths that were published with no `method` hold a level, not its changes.
    of_levels = [name for name, model in models.items() if model.returns == "none"]
    old = batch.latest.filter(pl.col("model").is_in(of_levels), pl.col("method").is_null())
    if (old := old.filter(by_ewma=False).select(*_SERIES, is_level=True)).height:
        paths = paths.join(old, on=_SERIES, how="left", maintain_order="left").with_columns(
            pl.when("is_level").then(move.diff().over(_SERIES)).otherwise(move)
        )
    mean = move - pl.col("std_residual") * volatility
    mean = pl.when(mean.abs() > _ROUNDING * volatility).then(mean).otherwise(0)
    return paths.drop_nulls("daily_return").with_columns(mean=mean)


def _scores(batch: SymbolBatch, models: Mapping[str, Model]) -> Iterator[Row]:
    """As `volmill backtest` ranks them: models of the same returns, on the sessions they share."""
    rivals = defaultdict(list)
    series = batch.latest.drop_nulls("value_at_risk_99").select(_SERIES)
    for symbol, name in series.iter_rows():
        rivals[symbol, models[name].returns].append(name)
    groups = defaultdict(list)
    for (symbol, _), names in rivals.items():
        groups[tuple(names)].append(symbol)
    for compared, symbols in groups.items():
        if len(compared) > 1:
            own = pl.col("model").is_in(compared) & pl.col("symbol").is_in(symbols)
            yield from score_models(batch.forecasts.filter(own), len(compared)).to_dicts()


def _rows_by(rows: pl.DataFrame, *key: str) -> dict[Any, list[Row]]:
    groups, key_of = defaultdict(list), itemgetter(*key)
    for row in rows.to_dicts():
        groups[key_of(row)].append(row)
    return groups


def _columns_by(rows: pl.DataFrame, *key: str) -> Callable[..., Columns]:
    """A look-up in rows that are sorted by the key."""
    changes = pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in key)
    starts: Sequence[int] = rows.select(changes.arg_true()).to_series().to_list()
    spans = dict(zip(rows.select(key)[starts].rows(), pairwise([*starts, len(rows)]), strict=True))
    columns = {series.name: series.to_numpy() for series in rows.drop(key)}

    def look_up(*values: str) -> Columns:
        start, stop = spans.get(values, (0, 0))
        return {name: column[start:stop] for name, column in columns.items()}

    return look_up
