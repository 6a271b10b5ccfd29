"""One model's tables for a set of rows, each from only what was known at its own close."""

from dataclasses import replace

import numpy as np
import polars as pl

from schemas.settings.model import Model
from schemas.tables.base import Tables, repeated
from schemas.tables.forecasts import Forecasts
from schemas.tables.heads import ConditionalVolatility, Heads
from volatility.arrays import Estimates, Ints, Residuals, Windows
from volatility.forecasts.filters import project, residuals
from volatility.forecasts.fit_tables import finite, fit_tables
from volatility.forecasts.forecasting import forecast, model_returns
from volatility.forecasts.limits import clip, ewma_of_shocks, limits, residuals_behind
from volatility.forecasts.refits import fit_at
from volatility.forecasts.samples import gather_samples
from volatility.forecasts.status import status_on_the_day
from volatility.models import EWMA, ewma_estimates
from volatility.price_batch import PriceBatch, as_dates


def walk_forward(model: Model, batch: PriceBatch, rows: Ints, heads: Ints, run_id: str) -> Tables:
    """Fit and forecast at ascending `rows`. Those in `heads` are their symbols' newest."""
    builder = _TableBuilder(model, batch, rows, heads, run_id)
    keys = batch.keys(builder.fitted.rows, model.name)
    tables = fit_tables(model, keys, builder.fitted, run_id) | {Forecasts: builder.forecasts(rows)}
    if len(heads):
        tables |= {Heads: builder.heads(heads), ConditionalVolatility: builder.paths(heads)}
    return tables


class _TableBuilder:
    """Fits and forecasts once, and lays the results out as each table's rows."""

    def __init__(
        self, model: Model, batch: PriceBatch, rows: Ints, heads: Ints, run_id: str
    ) -> None:
        self.model, self.batch, self.run_id = model, batch, run_id
        # The session before a head is computed too, to explain the change since then.
        self.rows = np.union1d(rows, batch.previous(heads))
        self.unfrozen_rows = batch.screen.unfrozen_rows(self.rows)
        refit_rows = batch.refit_rows(self.unfrozen_rows, model.refit)
        needed = np.unique(np.concatenate([self.rows, self.unfrozen_rows, refit_rows]))
        self.samples = gather_samples(model, batch, needed)
        published = refit_rows[self.rows.searchsorted(rows)]
        self.fitted = fit_at(model, self.samples, np.unique(refit_rows), published)
        self.result = forecast(model, self.samples, self.fitted, self.unfrozen_rows, refit_rows)

    def forecasts(self, rows: Ints) -> pl.DataFrame:
        result, screen = self.result, self.batch.screen
        at, own = self.rows.searchsorted(rows), self.samples.rows.searchsorted(rows)
        fit, columns = result.fit[at], {name: values[at] for name, values in result.figures.items()}
        columns["daily_return"] = self.samples.moves.daily_return[own]
        to_a_year = np.sqrt(screen.sessions_per_year(rows))
        columns["annualized_volatility"] = columns["volatility"] * to_a_year
        fit_days = self.batch.days[np.append(self.fitted.rows, 0)[fit]]
        conditions = result.conditions[at].with_columns(frozen=self.unfrozen_rows[at] != rows)
        return (
            self.batch.keys(rows, self.model.name)
            .hstack(conditions)
            .with_columns(**{name: finite(values) for name, values in columns.items()})
            .with_columns(
                status_on_the_day(),
                fit_as_of=pl.when(pl.Series(fit >= 0)).then(as_dates(fit_days)),
                target_date=as_dates(screen.target_dates(rows)),
                previous_date=pl.when(pl.col("daily_return").is_not_null()).then(
                    as_dates(self.samples.moves.previous_day[own])
                ),
                run_id=pl.lit(self.run_id),
            )
            .drop(set(conditions.columns) - set(Forecasts.polars_schema()))
        )

    def heads(self, rows: Ints) -> pl.DataFrame:
        """The change since the last session is split by holding that session's coefficients."""
        result, previous = self.result, self.batch.previous(rows)
        now, before = self.rows.searchsorted(rows), self.rows.searchsorted(previous)
        volatility, held = result.figures["volatility"], result.figures["ewma_volatility"][now]
        by_model = result.by_model[before] & ~self.samples.lacks_regressor[self._sample_at(now)]
        fits, windows = self._model_path(now[by_model], result.fit[before[by_model]])
        own, ewma = project(self.model, fits, windows).volatility, held[by_model]
        recent = ewma_of_shocks(self.model, fits, windows)
        held[by_model] = clip(np.fmax(own, 0), *limits(self.model, ewma, recent, fits.presample))
        known = previous < rows
        earlier = np.where(known, volatility[before], np.nan)
        held = np.where(np.isfinite(earlier), held, np.nan)
        change = volatility[now] - earlier
        return self.forecasts(rows).with_columns(
            previous_volatility=finite(earlier),
            volatility_change=finite(change),
            change_from_market=finite(held - earlier),
            change_from_refit=finite(volatility[now] - held),
            change_from_revisions=finite(np.where(np.isfinite(change), 0.0, np.nan)),
            previous_as_of=pl.when(pl.Series(known)).then(as_dates(self.batch.days[previous])),
            week_mask=self.batch.screen.week_masks(rows),
            calendar=pl.Series(self.batch.screen.calendars(rows), dtype=pl.String),
        )

    def paths(self, rows: Ints) -> pl.DataFrame:
        """The in-sample path behind each head's forecast."""
        at = self.rows.searchsorted(rows)
        by_model, by_ewma = self.result.by_model[at], self.result.by_ewma[at]
        keys = self.batch.keys(rows, self.model.name).drop("model")
        keys = keys.cast({"symbol": pl.Enum(keys["symbol"])})
        fits, windows = self._model_path(at[by_model], self.result.fit[at[by_model]])
        changes = self.samples.changes.take(self._sample_at(at[by_ewma]))
        published = self.result.figures["volatility"][at[by_model]]
        own = residuals_behind(self.model, fits, windows, published)
        ewmas = residuals(EWMA, ewma_estimates(changes.sample), changes.path)
        paths = pl.concat(
            [
                _path(keys.filter(by_model), own, windows),
                _path(keys.filter(by_ewma), ewmas, changes.path),
            ]
        )
        if self.model.returns == "none":  # the model's path is of levels
            moves = self.batch.screen.returns_at(self.unfrozen_rows[at], "difference", 0).path
            paths = paths.drop("daily_return").join(
                _dated(keys, moves), ("symbol", "date"), "left", maintain_order="left"
            )
        paths = paths.with_columns(model=pl.lit(self.model.name, pl.Enum([self.model.name])))
        return paths.select(ConditionalVolatility.polars_schema().names())

    def _sample_at(self, at: Ints) -> Ints:
        return self.samples.rows.searchsorted(self.unfrozen_rows[at])

    def _model_path(self, at: Ints, fit: Ints) -> tuple[Estimates, Windows]:
        series = model_returns(self.samples, self.fitted, self._sample_at(at), fit)
        return self.fitted.estimates.take(fit), series.path


def _path(keys: pl.DataFrame, shocks: Residuals, windows: Windows) -> pl.DataFrame:
    filtered = replace(windows, start=windows.stop - np.diff(shocks.bounds))
    path = _dated(keys, filtered).with_columns(
        volatility=shocks.volatility, std_residual=shocks.standardized
    )
    return path.filter(path["volatility"].is_finite() & path["std_residual"].is_finite())


def _dated(keys: pl.DataFrame, windows: Windows) -> pl.DataFrame:
    """Every return of each window, with its date and that window's key."""
    return pl.DataFrame([repeated(own, windows.lengths) for own in keys]).with_columns(
        date=as_dates(windows.end_to_end(windows.days)),
        daily_return=windows.end_to_end(windows.values),
    )
