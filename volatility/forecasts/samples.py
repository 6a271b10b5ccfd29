"""The returns that a model sees at each row."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from schemas.settings.model import Model
from volatility.arrays import Days, Flags, Floats, Ints, Windows
from volatility.models import with_regressor
from volatility.price_batch import PriceBatch

# Between refits the filter starts where the fit did, which is at most a month further back.
_MONTH = 31


@dataclass(frozen=True)
class Series:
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
    modelled: Series  # what the model's equations describe
    changes: Series  # what EWMA describes: the same, but of changes where that is a level
    origin: Floats  # what a loss is measured from: the last level, or 0 for returns
    daily_return: Floats
    previous_day: Days
    illiquid: Flags
    lacks_regressor: Flags
    doubt: pl.Series

    def positions(self, rows: Ints) -> Ints:
        """Where some of the rows are."""
        return self.rows.searchsorted(rows)


def gather_samples(model: Model, market: PriceBatch, rows: Ints) -> Samples:
    """Screen ascending rows for one model."""
    lookback = model.window and model.window + (0 if model.refit == "daily" else _MONTH)
    if model.x is not None:
        lookback += lookback // 2  # dates that the regressor lacks are dropped
    view = market.screen.view(rows, model.returns, lookback)
    is_level = model.returns == "none"
    moves = market.screen.view(rows, "difference", lookback) if is_level else view
    modelled = Series(view.sample, view.path)
    lacks_regressor = np.zeros(len(rows), bool)
    if model.x is not None:
        regressor = _regressor(model, model.x, market, rows, lookback)
        modelled = Series(*(with_regressor(model, w, regressor) for w in (view.sample, view.path)))
        lacks_regressor = (
            (
                (modelled.sample.lengths < model.min_observations)
                & (view.sample.lengths >= model.min_observations)
            )
            | (modelled.path.last_days != view.path.last_days)
            | (market.symbols(rows) == model.x).to_numpy()
        )
    changes = Series(moves.sample, moves.path)
    return Samples(
        rows=rows,
        modelled=modelled,
        changes=changes.since(moves.sample.last(model.window).first_days),
        origin=view.path.last_values if is_level else np.zeros(len(rows)),
        daily_return=moves.daily_return,
        previous_day=moves.previous_day,
        illiquid=moves.illiquid,
        lacks_regressor=lacks_regressor,
        doubt=view.doubt,
    )


def _regressor(model: Model, symbol: str, market: PriceBatch, rows: Ints, lookback: int) -> Windows:
    """The regressor's returns as they were known on each row's date."""
    own = market.rows_of(symbol)
    known = market.days[own.start : own.stop].searchsorted(market.days[rows], side="right")
    if not known.any():
        return Windows(np.empty(0), np.empty(0, np.int32), known, known)
    distinct, which = np.unique(own.start + np.maximum(known - 1, 0), return_inverse=True)
    # Twice as far back, since the regressor's market may open on more days.
    windows = market.screen.view(distinct, model.returns, 2 * lookback).path.take(which)
    return replace(windows, stop=np.where(known > 0, windows.stop, windows.start))
