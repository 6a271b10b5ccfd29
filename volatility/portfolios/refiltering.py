"""The paths behind earlier forecasts, made again from prices and the published coefficients.

They are what `conditional_volatility` held while each of those forecasts was the newest.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from schemas.settings.model import Model
from volatility.arrays import Ints, Residuals, Windows
from volatility.forecasts.filters import residuals
from volatility.forecasts.limits import residuals_behind
from volatility.forecasts.samples import gather_samples
from volatility.models import EWMA, ewma_estimates
from volatility.models.terms import blank_estimates
from volatility.portfolios.paths import PathGroup, as_log
from volatility.price_batch import PriceBatch


def with_fits(
    model: Model, forecasts: pl.DataFrame, fits: pl.LazyFrame, coefficients: pl.LazyFrame
) -> pl.DataFrame:
    """Forecasts with their fit and a column for each term; NULL where EWMA stood in."""
    key = ["symbol", "as_of"]
    terms = coefficients.group_by(key).agg(
        pl.when(pl.col("term") == term).then("estimate").max().alias(term) for term in model.terms
    )
    found = fits.select(*key, "window_start", "presample_variance").join(terms, on=key).collect()
    used = pl.when(pl.col("method") == model.variance).then("fit_as_of")
    return (
        forecasts.with_columns(as_of=used)
        .join(found, on=key, how="left")
        # Fits of the first release lack it, and the filter soon forgets it.
        .with_columns(pl.col("presample_variance").fill_null(pl.col("volatility") ** 2))
    )


class Refilter:
    """Screens a batch of prices once, and gives the paths of any of its forecasts."""

    def __init__(self, model: Model, batch: PriceBatch, forecasts: pl.DataFrame) -> None:
        """`forecasts` are `with_fits`, and have a `number` that ascends by `owner` and `date`."""
        located = batch.screen.histories.locate(forecasts.rename({"owner": "holder"}))
        found = located.filter("priced")
        unfrozen = batch.screen.unfrozen_rows(found["row"].to_numpy())
        samples = gather_samples(model, batch, np.unique(unfrozen))
        at = samples.rows.searchsorted(unfrozen)
        self._model, self._numbers = model, found["number"].to_numpy()
        self._owners = found["holder"].to_numpy()
        self._published = found["volatility"].to_numpy()
        self._fitted = found["window_start"].is_not_null().to_numpy()
        first_days = found["window_start"].to_physical().fill_null(0).to_numpy()
        self._modelled = samples.modelled.path.take(at).since(first_days)
        self._changes = samples.changes.take(at)
        self._fits = replace(
            blank_estimates(model.terms, self._modelled.lengths, by_arch=False),
            values=found.select(model.terms).to_numpy(order="c"),
            presample=found["presample_variance"].to_numpy(),
        )
        self._logs = [as_log(w.values, model.returns) for w in (self._modelled, self._changes.path)]

    def paths(self, numbers: Ints) -> Iterator[PathGroup]:
        """The paths of those of these forecasts that are in the batch."""
        at = self._numbers.searchsorted(numbers)
        at = at[self._numbers.searchsorted(numbers, "right") > at]
        if len(own := at[self._fitted[at]]):
            fits, windows = self._fits.take(own), self._modelled.take(own)
            shocks = residuals_behind(self._model, fits, windows, self._published[own])
            yield self._group(own, shocks, windows, 0)
        if len(own := at[~self._fitted[at]]):
            changes = self._changes.take(own)
            shocks = residuals(EWMA, ewma_estimates(changes.sample), changes.path)
            yield self._group(own, shocks, changes.path, 1)

    def _group(self, at: Ints, shocks: Residuals, windows: Windows, logs: int) -> PathGroup:
        start = windows.stop - np.diff(shocks.bounds)
        returns = Windows(self._logs[logs], windows.days, start, windows.stop)
        filtered = shocks.standardized, shocks.volatility
        return PathGroup(self._owners[at], returns, *filtered, shocks.bounds[1:])
