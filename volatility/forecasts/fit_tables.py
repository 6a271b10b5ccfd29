"""Estimates as rows of `fits`, `coefficients` and `diagnostics`."""

import numpy as np
import polars as pl
from scipy.special import ndtr

from schemas.settings.model import Model
from schemas.tables.base import Tables
from schemas.tables.fits import Coefficients, Diagnostics, Fits
from volatility.arrays import Estimates, Floats
from volatility.diagnostics import DiagnosticResults
from volatility.forecasts.refits import Fitted
from volatility.models import long_run
from volatility.price_batch import as_dates


def finite(values: Floats) -> pl.Series:
    """A column in which what could not be computed is NULL, never NaN or infinity."""
    return pl.Series(np.where(np.isfinite(values), values, np.nan).ravel(), nan_to_null=True)


def fit_tables(model: Model, keys: pl.DataFrame, fitted: Fitted, run_id: str) -> Tables:
    """The published fits' rows. `keys` has the key of every fit."""
    shown, estimates = keys.filter(fitted.published), fitted.estimates.take(fitted.published)
    started = as_dates(fitted.first_days[fitted.published])
    fits = _fits(model, shown.with_columns(window_start=started), estimates)
    tables: Tables = {Fits: fits.with_columns(run_id=pl.lit(run_id))}
    tables[Coefficients] = _coefficients(shown, estimates)
    if fitted.diagnostics:
        tables[Diagnostics] = _diagnostics(keys.filter(fitted.diagnosed), fitted.diagnostics)
    return tables


def _fits(model: Model, keys: pl.DataFrame, fits: Estimates) -> pl.DataFrame:
    """The information criteria are per observation, as fGarch and rugarch print them."""
    n, deviance = fits.n_obs, -2 * fits.log_likelihood
    k = int(model.constant) if model.variance == "ewma" else len(fits.terms)  # EWMA's are fixed
    persistence, variance = long_run(model.fitted, fits)
    with np.errstate(all="ignore"):
        half_life = np.log(0.5) / np.log(np.abs(persistence))
        columns = {
            "log_likelihood": fits.log_likelihood,
            "aic": (deviance + 2 * k) / n,
            "bic": (deviance + k * np.log(n)) / n,
            "sic": deviance / n + np.log((n + 2 * k) / n),
            "hqic": (deviance + 2 * k * np.log(np.log(n))) / n,
            "persistence": persistence,
            "half_life": np.where(np.isfinite(variance), half_life, np.nan),
            "long_run_variance": variance,
            "long_run_volatility": np.sqrt(variance),
            "presample_variance": fits.presample,
        }
    return keys.with_columns(
        n_obs=pl.Series(n, dtype=pl.Int64),
        converged=pl.Series(fits.converged),
        engine=pl.Series(["numba", "arch"]).gather(fits.by_arch.astype(np.int64)),
        **{name: finite(values) for name, values in columns.items()},
    )


def _coefficients(keys: pl.DataFrame, fits: Estimates) -> pl.DataFrame:
    with np.errstate(all="ignore"):
        t_values = fits.values / fits.std_errors
    labels = pl.DataFrame({"term": fits.terms}, schema={"term": pl.String})
    return (
        keys.join(labels, how="cross", maintain_order="left_right")
        .with_columns(
            estimate=finite(fits.values),
            std_error=finite(fits.std_errors),
            t_value=finite(t_values),
            p_value=finite(2 * ndtr(-np.abs(t_values))),
            robust_std_error=finite(fits.robust_std_errors),
        )
        .drop_nulls("estimate")
    )


def _diagnostics(keys: pl.DataFrame, results: DiagnosticResults) -> pl.DataFrame:
    schema = pl.Schema({"test": pl.String, "series": pl.String, "lag": pl.Int32})
    labels = pl.DataFrame(list(results.tests), schema=schema, orient="row")
    return (
        keys.join(labels, how="cross", maintain_order="left_right")
        .with_columns(statistic=finite(results.statistics), p_value=finite(results.p_values))
        .drop_nulls("statistic")
    )
