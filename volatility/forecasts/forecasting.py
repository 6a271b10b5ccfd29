"""Each row's forecast: the model's where it can be trusted, EWMA's where it cannot."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from schemas.settings.model import Model
from volatility.arrays import HORIZONS, Estimates, Flags, Floats, Ints
from volatility.forecasts.filters import project, residuals
from volatility.forecasts.limits import clip, ewma_of_shocks, inflation, limits
from volatility.forecasts.refits import Fitted, chunks
from volatility.forecasts.samples import ReturnWindows, Samples
from volatility.forecasts.tail_risk import empirical_tails
from volatility.formulas.outcomes import LOSSES, SIDES
from volatility.models import EWMA, ewma_estimates, horizon_multiples, ignores_shocks

FEWEST_RETURNS = 10  # for any forecast at all
MATERIAL_SHARE = 0.05  # an unsettled move that shifts the forecast by more makes it suspect
# By horizon, the sessions' worth of what the floor adds, which fades as EWMA's weights do.
_FADING = (1 - 0.94 ** np.array(HORIZONS)) / (1 - 0.94)

# Columns of the matrix that `_filter` returns. The two after the volatility are what it would be
# if every unsettled move were excluded, and if every one were accepted.
_MEAN, _VOLATILITY, _WITHOUT_MOVES, _WITH_MOVES, _FIRST_HORIZON = range(5)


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
        "no_clustering": of_fit(_no_clustering(model, fitted.estimates)),
        "not_converged": ~of_fit(fitted.estimates.converged),
    }
    usable = ~np.any(list(fallbacks.values()), axis=0)
    series = model_returns(samples, fitted, at[usable], fit[usable])
    fits, recent = fitted.estimates.take(fit[usable]), np.zeros((len(rows), 1))
    figures[usable] = _filter(model, fits, series)
    recent[usable, 0] = ewma_of_shocks(model, fits, series.path)
    fallbacks["not_converged"] |= usable & ~_is_usable(figures)
    by_model = ~np.any(list(fallbacks.values()), axis=0)

    refitted = by_model & of_fit(fitted.unsettled)
    fits = fitted.with_moves.take(np.cumsum(fitted.unsettled)[fit[refitted]] - 1)
    paths = model_returns(samples, fitted, at[refitted], fit[refitted]).path
    figures[refitted, _WITH_MOVES] = np.where(
        fits.converged & ~_no_clustering(model, fits),
        project(model, fits, paths).volatility,
        benchmark[refitted, _VOLATILITY],
    )

    # With these three the model still makes the figures.
    usual = np.append(fitted.estimates.presample, np.nan)[fit, None]
    raised, cut = _limit(figures, *limits(model, benchmark, recent, usual))
    fallbacks |= {"implausible": cut, "unresponsive": raised}
    cut_fits, cut_to = fitted.estimates.take(fit[cut]), figures[cut, _VOLATILITY]
    steady = cut_to[:, None] * horizon_multiples(model.fitted, cut_fits)
    figures[cut, _FIRST_HORIZON:] = np.fmin(figures[cut, _FIRST_HORIZON:], steady)
    fallbacks["missing_market"] = samples.lacks_market[at]
    by_ewma = ~by_model & _is_usable(benchmark)
    figures[~by_model] = np.nan
    figures[by_ewma] = benchmark[by_ewma]

    tails = np.full((len(rows), 2 * len(LOSSES)), np.nan)
    tails[by_model] = fitted.tails[fit[by_model]]
    paths = model_returns(samples, fitted, at[cut], fit[cut]).path
    tails[cut] *= inflation(model, cut_fits, paths, cut_to)[:, None]
    for chunk in chunks(np.flatnonzero(by_ewma), changes.path):
        windows = changes.path.take(chunk)
        tails[chunk] = empirical_tails(residuals(EWMA, ewma_estimates(windows), windows), sides=2)

    mean, volatility = figures[:, _MEAN], figures[:, _VOLATILITY]
    shifts = volatility[:, None] / figures[:, [_WITHOUT_MOVES, _WITH_MOVES]] - 1
    moved = (np.abs(shifts) > MATERIAL_SHARE).any(axis=1)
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
    for (side, sign), own in zip(SIDES.items(), np.split(tails.T, 2), strict=True):
        losses = sign * (origin - mean) - volatility * own
        columns |= {side + name: loss for name, loss in zip(LOSSES, losses, strict=True)}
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
    volatilities = figures.volatility, without_moves, figures.volatility
    return np.column_stack([figures.mean, *volatilities, figures.horizon_volatility])


def _no_clustering(model: Model, fits: Estimates) -> Flags:
    """The ensemble's regression responds to shocks, whatever its fit does."""
    return ignores_shocks(model.fitted, fits) & (model.variance != "ensemble")


def _limit(figures: Floats, least: Floats, most: Floats) -> tuple[Flags, Flags]:
    """Clip the volatilities in place, and tell which rows were raised and which were cut."""
    own, next_session = figures[:, _VOLATILITY].copy(), np.s_[:, _VOLATILITY:_FIRST_HORIZON]
    figures[next_session] = clip(figures[next_session], least[next_session], most[next_session])
    added = figures[:, _VOLATILITY] ** 2 - own**2
    raised = added > 0
    horizons = figures[raised, _FIRST_HORIZON:] ** 2 + added[raised, None] * _FADING
    figures[raised, _FIRST_HORIZON:] = np.sqrt(horizons)
    return raised, added < 0


def _is_usable(figures: Floats) -> Flags:
    # A volatility of 0 would size a position at infinity.
    usable: Flags = np.isfinite(figures[:, _VOLATILITY]) & (figures[:, _VOLATILITY] > 0)
    return usable
