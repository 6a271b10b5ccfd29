"""One model's tables for a set of rows, each from only what was known at its own close."""

import numpy as np
import polars as pl

from schemas.settings.model import Model
from schemas.tables.base import Tables
from schemas.tables.bookkeeping import Heads
from schemas.tables.fits import Coefficients, ConditionalVolatility, Diagnostics, Fits
from schemas.tables.forecasts import Forecasts
from volatility.arrays import HORIZONS, Estimates, Ints, Windows, spread
from volatility.forecasts.fit_tables import (
    coefficients_table,
    diagnostics_table,
    figures,
    fits_table,
)
from volatility.forecasts.forecasting import look_ahead, model_series
from volatility.forecasts.refits import fit_at
from volatility.forecasts.samples import gather_samples
from volatility.models import EWMA, ewma_estimates, project, residuals
from volatility.price_batch import PriceBatch, as_dates

_LOSSES = ("value_at_risk_95", "value_at_risk_975", "value_at_risk_99", "expected_shortfall_975")


def walk_forward(model: Model, market: PriceBatch, rows: Ints, heads: Ints, run_id: str) -> Tables:
    """Fit and forecast at ascending `rows`. Those in `heads` are their symbols' newest."""
    walk = _Walk(model, market, rows, heads, run_id)
    tables = walk.fit_tables() | {Forecasts: walk.forecasts(rows)}
    if len(heads):
        tables |= {Heads: walk.heads(heads), ConditionalVolatility: walk.paths(heads)}
    return tables


class _Walk:
    def __init__(
        self, model: Model, market: PriceBatch, rows: Ints, heads: Ints, run_id: str
    ) -> None:
        self.model, self.market, self.run_id = model, market, run_id
        # The session before a head is computed too, to explain the change since then.
        self.rows = np.union1d(rows, market.previous(heads))
        self.sound_rows = market.screen.sound_rows(self.rows)
        anchors = market.anchors(self.sound_rows, model.refit)
        needed = np.unique(np.concatenate([self.rows, self.sound_rows, anchors]))
        self.samples = gather_samples(model, market, needed)
        published = anchors[self.rows.searchsorted(rows)]
        self.fitted = fit_at(model, self.samples, np.unique(anchors), published)
        self.published = np.isin(self.fitted.rows, published)
        self.outlook = look_ahead(model, self.samples, self.fitted, self.sound_rows, anchors)

    def fit_tables(self) -> Tables:
        fitted, shown = self.fitted, self.published
        keys = self.market.keys(fitted.rows, self.model.name)
        estimates = fitted.estimates.take(shown)
        fits = fits_table(self.model, keys.filter(shown), estimates, fitted.first_days[shown])
        tables: Tables = {
            Fits: fits.with_columns(run_id=pl.lit(self.run_id)),
            Coefficients: coefficients_table(keys.filter(shown), estimates),
        }
        if fitted.diagnoses:
            tables[Diagnostics] = diagnostics_table(keys.filter(fitted.examined), fitted.diagnoses)
        return tables

    def forecasts(self, rows: Ints) -> pl.DataFrame:
        outlook, screen = self.outlook, self.market.screen
        at, own = self.rows.searchsorted(rows), self.samples.positions(rows)
        fit, volatility = outlook.fit[at], outlook.volatility[at]
        columns = {
            "daily_return": self.samples.daily_return[own],
            "mean": outlook.mean[at],
            "volatility": volatility,
            "annualized_volatility": volatility * np.sqrt(screen.sessions_per_year(rows)),
            "ewma_volatility": outlook.ewma_volatility[at],
        }
        horizons = (f"volatility_{sessions}d" for sessions in HORIZONS)
        columns |= dict(zip(horizons, outlook.horizon_volatility[at].T, strict=True))
        columns |= dict(zip(_LOSSES, outlook.losses[at].T, strict=True))
        fit_days = self.market.days[np.append(self.fitted.rows, 0)[fit]]
        frozen = pl.lit(pl.Series(self.sound_rows[at] != rows))
        held = frozen & pl.col("volatility").is_not_null()
        return (
            self.market.keys(rows, self.model.name)
            .hstack(outlook.verdict[at])
            .with_columns(**{name: figures(values) for name, values in columns.items()})
            .with_columns(
                fit_as_of=pl.when(pl.Series(fit >= 0)).then(as_dates(fit_days)),
                target_date=as_dates(screen.target_dates(rows)),
                previous_date=pl.when(pl.col("daily_return").is_not_null()).then(
                    as_dates(self.samples.previous_day[own])
                ),
                status=pl.when(held).then(pl.lit("stale")).otherwise("status"),
                reason=pl.when(frozen).then(pl.lit("frozen_price")).otherwise("reason"),
                run_id=pl.lit(self.run_id),
                method=pl.when(pl.Series(outlook.by_model[at]))
                .then(pl.lit(self.model.variance))
                .when(pl.Series(outlook.by_ewma[at]))
                .then(pl.lit(EWMA.variance)),
            )
            .select(Forecasts.polars_schema().names())
        )

    def heads(self, rows: Ints) -> pl.DataFrame:
        """The change since the last session is split by holding that session's coefficients."""
        outlook, previous = self.outlook, self.market.previous(rows)
        now, before = self.rows.searchsorted(rows), self.rows.searchsorted(previous)
        held = outlook.ewma_volatility[now]
        by_model = outlook.by_model[before] & ~self.samples.lacks_regressor[self._sample_at(now)]
        fits, windows = self._model_path(now[by_model], outlook.fit[before[by_model]])
        held[by_model] = project(self.model, fits, windows).volatility
        known = previous < rows
        earlier = np.where(known, outlook.volatility[before], np.nan)
        held = np.where(np.isfinite(earlier), held, np.nan)
        change = outlook.volatility[now] - earlier
        return self.forecasts(rows).with_columns(
            previous_volatility=figures(earlier),
            volatility_change=figures(change),
            change_from_market=figures(held - earlier),
            change_from_refit=figures(outlook.volatility[now] - held),
            change_from_revisions=figures(np.where(np.isfinite(change), 0.0, np.nan)),
            previous_as_of=pl.when(pl.Series(known)).then(as_dates(self.market.days[previous])),
            week_mask=pl.Series(self.market.screen.week_masks(rows), dtype=pl.Int64),
            calendar=pl.Series(self.market.screen.calendars(rows), dtype=pl.String),
        )

    def paths(self, rows: Ints) -> pl.DataFrame:
        """The in-sample path behind each head's forecast."""
        at = self.rows.searchsorted(rows)
        by_model, by_ewma = self.outlook.by_model[at], self.outlook.by_ewma[at]
        fits, windows = self._model_path(at[by_model], self.outlook.fit[at[by_model]])
        changes = self.samples.changes.take(self._sample_at(at[by_ewma]))
        return pl.concat(
            [
                self._path(rows[by_model], self.model, fits, windows),
                self._path(rows[by_ewma], EWMA, ewma_estimates(changes.sample), changes.path),
            ]
        )

    def _sample_at(self, at: Ints) -> Ints:
        return self.samples.positions(self.sound_rows[at])

    def _model_path(self, at: Ints, fit: Ints) -> tuple[Estimates, Windows]:
        series = model_series(self.samples, self.fitted, self._sample_at(at), fit)
        return self.fitted.estimates.take(fit), series.path

    def _path(self, rows: Ints, model: Model, fits: Estimates, windows: Windows) -> pl.DataFrame:
        shocks = residuals(model, fits, windows)
        counts = np.diff(shocks.bounds)
        positions = spread(windows.stop - counts, counts)
        owners = np.repeat(np.arange(len(rows), dtype=np.uint32), counts)
        path = self.market.keys(rows, self.model.name)[owners].with_columns(
            date=as_dates(windows.days[positions]),
            daily_return=pl.Series(windows.values[positions]),
            volatility=pl.Series(shocks.volatility),
            std_residual=pl.Series(shocks.standardized),
        )
        finite = pl.col("volatility").is_finite() & pl.col("std_residual").is_finite()
        return path.filter(finite).select(ConditionalVolatility.polars_schema().names())
