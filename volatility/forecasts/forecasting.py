"""Each row's forecast: the model's where it can be trusted, EWMA's where it cannot."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from schemas.settings.model import Model
from volatility.arrays import HORIZONS, Estimates, Flags, Floats, Ints
from volatility.forecasts.refits import Fitted, chunks
from volatility.forecasts.samples import ReturnWindows, Samples
from volatility.forecasts.tail_risk import empirical_tails
from volatility.models import EWMA, ewma_estimates, ignores_shocks, project, residuals

FEWEST_RETURNS = 10  # for any forecast at all
MATERIAL_SHARE = 0.05  # an unsettled move that shifts the forecast by more makes it suspect
# A fit with next to no alpha1 can stay calm through a crash; below this EWMA stands in.
LEAST_SHARE_OF_EWMA = 1 / 3

_LOSSES = ("value_at_risk_95", "value_at_risk_975", "value_at_risk_99", "expected_shortfall_975")
# Columns of the matrix that `_filter` returns.
_MEAN, _VOLATILITY, _WITHOUT_MOVES, _FIRST_HORIZON = range(4)


@dataclass(frozen=True)
class ForecastArrays:
    """By row. The figures are NaN where the status is `unavailable`."""

    fit: Ints  # position in Fitted, or -1
    by_model: Flags
    by_ewma: Flags
    figures: dict[str, Floats]  # by column of `forecasts`
    conditions: pl.DataFrame  # method, and what decides the status


def forecast(
    model: Model, samples: Samples, fitted: Fitted, rows: Ints, refit_rows: Ints
) -> ForecastArrays:
    """Forecast from each row, with the fit made at its refit row."""
    at, fit = samples.rows.searchsorted(rows), fitted.find(refit_rows)
    changes, origin = samples.changes.take(at), samples.origin[at]
    benchmark = np.full((len(rows), _FIRST_HORIZON + len(HORIZONS)), np.nan)
    figures = benchmark.copy()

    long_enough = changes.path.lengths >= FEWEST_RETURNS
    series = changes.take(long_enough)
    benchmark[long_enough] = _filter(EWMA, ewma_estimates(series.sample), series)
    benchmark[:, _MEAN] = origin

    def of_fit(flags: Flags) -> Flags:
        return np.append(flags, False)[fit]

    fallbacks = {
        "illiquid": samples.moves.illiquid[at],
        "missing_regressor": samples.lacks_regressor[at],
        "short_history": fit < 0,
        "no_clustering": of_fit(ignores_shocks(model, fitted.estimates)),
        "not_converged": ~of_fit(fitted.estimates.converged),
    }
    usable = ~np.any(list(fallbacks.values()), axis=0)
    series = model_returns(samples, fitted, at[usable], fit[usable])
    figures[usable] = _filter(model, fitted.estimates.take(fit[usable]), series)
    fallbacks["not_converged"] |= usable & ~_is_usable(figures)
    fallbacks["unresponsive"] = _follows_recent_moves(model) & (
        figures[:, _VOLATILITY] < LEAST_SHARE_OF_EWMA * benchmark[:, _VOLATILITY]
    )
    by_model = ~np.any(list(fallbacks.values()), axis=0)
    by_ewma = ~by_model & _is_usable(benchmark)
    figures[~by_model] = np.nan
    figures[by_ewma] = benchmark[by_ewma]

    tails = np.full((len(rows), 4), np.nan)
    tails[by_model] = fitted.tails[fit[by_model]]
    for chunk in chunks(np.flatnonzero(by_ewma), changes.path):
        windows = changes.path.take(chunk)
        tails[chunk] = empirical_tails(residuals(EWMA, ewma_estimates(windows), windows))

    mean, volatility = figures[:, _MEAN], figures[:, _VOLATILITY]
    moved = np.abs(volatility / figures[:, _WITHOUT_MOVES] - 1) > MATERIAL_SHARE
    conditions = pl.DataFrame(fallbacks | {"by_model": by_model, "by_ewma": by_ewma}).select(
        method=pl.when("by_model")
        .then(pl.lit(model.variance))
        .when("by_ewma")
        .then(pl.lit("ewma")),
        fallback_reason=pl.coalesce(pl.when(name).then(pl.lit(name)) for name in fallbacks),
        suspect_reason=samples.suspect_reason.gather(at),
        unsettled=pl.Series(moved),
    )
    columns = {"mean": mean, "volatility": volatility, "ewma_volatility": benchmark[:, _VOLATILITY]}
    columns |= {f"volatility_{n}d": figures[:, _FIRST_HORIZON + i] for i, n in enumerate(HORIZONS)}
    columns |= dict(zip(_LOSSES, origin - mean - volatility * tails.T, strict=True))
    return ForecastArrays(fit, by_model, by_ewma, columns, conditions)


def model_returns(samples: Samples, fitted: Fitted, at: Ints, fit: Ints) -> ReturnWindows:
    """The returns that a fit filters: from the start of its own window up to each row."""
    return samples.modelled.take(at).since(fitted.first_days[fit])


def _filter(model: Model, fits: Estimates, series: ReturnWindows) -> Floats:
    figures = project(model, fits, series.path)
    without_moves = figures.volatility.copy()
    differs = series.path.lengths != series.sample.lengths
    without_moves[differs] = project(
        model, fits.take(differs), series.sample.take(differs)
    ).volatility
    return np.column_stack(
        [figures.mean, figures.volatility, without_moves, figures.horizon_volatility]
    )


def _follows_recent_moves(model: Model) -> bool:
    """Others may rightly be far below EWMA: their memory is short, or their mean explains much."""
    remembers = model.variance != "constant" and model.garch_lags > 0
    return remembers and model.x is None and model.returns != "none"


def _is_usable(figures: Floats) -> Flags:
    # A volatility of 0 would size a position at infinity.
    usable: Flags = np.isfinite(figures[:, _VOLATILITY]) & (figures[:, _VOLATILITY] > 0)
    return usable
