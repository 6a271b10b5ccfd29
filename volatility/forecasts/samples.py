"""The returns that a model sees at each row."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from schemas.settings.model import Model
from volatility.arrays import Days, Flags, Floats, Ints, Windows
from volatility.ensemble.regression import RegressionWindows, with_regression
from volatility.ensemble.seasons import coming_sessions
from volatility.ensemble.weights import MARKET
from volatility.models import with_regressor
from volatility.price_batch import PriceBatch
from volatility.screening.screen import ScreenedReturns

# Between refits the filter starts where the fit did, which is at most a month further back.
_MONTH = 31


@dataclass(frozen=True)
class ReturnWindows:
    """Screened returns, without and with the unsettled moves."""

    sample: Windows
    path: Windows

    def take(self, which: Ints | Flags) -> Self:
        """Some of the rows."""
        return replace(self, sample=self.sample.take(which), path=self.path.take(which))

    def since(self, first_days: Days) -> Self:
        """Each row's returns from a date of its own."""
        return replace(self, sample=self.sample.since(first_days), path=self.path.since(first_days))


@dataclass(frozen=True)
class Samples:
    """By row: what was known at that close."""

    rows: Ints
    modelled: ReturnWindows  # what the model's equations describe
    changes: ReturnWindows  # what EWMA describes: the same, but of changes where that is a level
    origin: Floats  # what a loss is measured from: the last level, or 0 for returns
    moves: ScreenedReturns  # as screening gave the changes
    lacks_regressor: Flags
    lacks_market: Flags
    suspect_reason: pl.Series


def gather_samples(model: Model, batch: PriceBatch, rows: Ints) -> Samples:
    """Screen ascending rows for one model."""
    lookback = model.window and model.window + (0 if model.refit == "daily" else _MONTH)
    if model.x is not None:
        lookback += lookback // 2  # dates that the regressor lacks are dropped
    screened = batch.screen.returns_at(rows, model.returns, lookback)
    is_level = model.returns == "none"
    moves = batch.screen.returns_at(rows, "difference", lookback) if is_level else screened
    modelled = ReturnWindows(screened.sample, screened.path)
    lacks_regressor = np.zeros(len(rows), bool)
    if model.x is not None:
        regressor = other_returns(model, model.x, batch, rows, lookback)
        own, fewest = modelled, model.min_observations
        modelled = ReturnWindows(
            *(with_regressor(model, w, regressor) for w in (own.sample, own.path))
        )
        lacks_regressor = (modelled.sample.lengths < fewest) & (own.sample.lengths >= fewest)
        lacks_regressor |= modelled.path.last_days != own.path.last_days
        lacks_regressor |= (batch.symbols(rows) == model.x).to_numpy()
    lacks_market = np.zeros(len(rows), bool)
    if model.variance == "ensemble":
        sample, path = _with_regression(model, batch, rows)
        modelled = ReturnWindows(sample, path).since(screened.sample.first_days)
        if model.market is not None:
            lacks_market = (path.ahead.variant & MARKET) == 0
    changes = ReturnWindows(moves.sample, moves.path)
    return Samples(
        rows=rows,
        modelled=modelled,
        changes=changes.since(moves.sample.last(model.window).first_days),
        origin=screened.path.last_values if is_level else np.zeros(len(rows)),
        moves=moves,
        lacks_regressor=lacks_regressor,
        lacks_market=lacks_market,
        suspect_reason=screened.suspect_reason,
    )


def _with_regression(
    model: Model, batch: PriceBatch, rows: Ints
) -> tuple[RegressionWindows, RegressionWindows]:
    """The sample and the path. Both start at the first return, so every run gives a row alike."""
    whole = batch.screen.returns_at(rows, model.returns, 0)
    sample, path, twice = whole.sample, whole.path, np.tile(np.arange(len(rows)), 2)
    # Taken together, they share the work wherever they are the same.
    start, stop = np.append(sample.start, path.start), np.append(sample.stop, path.stop)
    both, market = replace(sample, start=start, stop=stop), None
    if model.market is not None:
        market = other_returns(model, model.market, batch, rows, 0).take(twice)
    sessions = coming_sessions(batch.screen, rows)[twice]
    found = with_regression(batch.screen.histories, rows[twice], both, market, sessions)
    return found.take(slice(len(rows))), found.take(slice(len(rows), None))


def other_returns(
    model: Model, symbol: str, batch: PriceBatch, rows: Ints, lookback: int
) -> Windows:
    """Another symbol's returns as they were known on each row's date."""
    own = batch.rows_of(symbol)
    known = batch.days[own.start : own.stop].searchsorted(batch.days[rows], side="right")
    if not known.any():
        return Windows(np.empty(0), np.empty(0, np.int32), known, known)
    distinct, which = np.unique(own.start + np.maximum(known - 1, 0), return_inverse=True)
    # Twice as far back, since its exchange may open on more days.
    windows = batch.screen.returns_at(distinct, model.returns, 2 * lookback).path.take(which)
    return replace(windows, stop=np.where(known > 0, windows.stop, windows.start))
