"""Estimates as rows of `fits`, `coefficients` and `diagnostics`."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.special import ndtr

from schemas.settings.model import Model
from volatility.arrays import Days, Estimates, Floats
from volatility.diagnostics import DiagnosticResults
from volatility.models import long_run
from volatility.price_batch import as_dates


def figures(values: Floats) -> pl.Series:
    """A column in which what could not be computed is NULL, never NaN or infinity."""
    return pl.Series(np.where(np.isfinite(values), values, np.nan).ravel(), nan_to_null=True)


def fits_table(model: Model, keys: pl.DataFrame, fits: Estimates, first_days: Days) -> pl.DataFrame:
    """The information criteria are per observation, as fGarch and rugarch print them."""
    n, deviance = fits.n_obs, -2 * fits.log_likelihood
    k = int(model.constant) if model.variance == "ewma" else len(fits.terms)  # EWMA's are fixed
    persistence, variance = long_run(model, fits)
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
        }
    return keys.with_columns(
        window_start=as_dates(first_days),
        n_obs=pl.Series(n, dtype=pl.Int64),
        converged=pl.Series(fits.converged),
        engine=pl.Series(["numba", "arch"]).gather(fits.by_arch.astype(np.int64)),
        **{name: figures(values) for name, values in columns.items()},
    )


def coefficients_table(keys: pl.DataFrame, fits: Estimates) -> pl.DataFrame:
    """One row per fit and term."""
    with np.errstate(all="ignore"):
        t_values = fits.values / fits.std_errors
    labels = pl.DataFrame({"term": fits.terms}, schema={"term": pl.String})
    return (
        _crossed(keys, labels)
        .with_columns(
            estimate=figures(fits.values),
            std_error=figures(fits.std_errors),
            t_value=figures(t_values),
            p_value=figures(2 * ndtr(-np.abs(t_values))),
            robust_std_error=figures(fits.robust_std_errors),
        )
        .drop_nulls("estimate")
    )


def diagnostics_table(keys: pl.DataFrame, chunks: Sequence[DiagnosticResults]) -> pl.DataFrame:
    """One row per fit and test."""
    schema = pl.Schema({"test": pl.String, "series": pl.String, "lag": pl.Int32})
    labels = pl.DataFrame(list(chunks[0].tests), schema=schema, orient="row")
    return (
        _crossed(keys, labels)
        .with_columns(
            statistic=figures(np.concatenate([chunk.statistics for chunk in chunks])),
            p_value=figures(np.concatenate([chunk.p_values for chunk in chunks])),
        )
        .drop_nulls("statistic")
    )


def _crossed(keys: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    left, right = np.divmod(np.arange(keys.height * labels.height, dtype=np.uint32), len(labels))
    return keys[left].hstack(labels[right])
