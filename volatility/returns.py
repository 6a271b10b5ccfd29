"""Daily returns, as each value of a model's `returns` setting defines them.

Which of them a fit sees, and which moves were splits, is for `screening` to say.
"""

import numpy as np
import polars as pl

from schemas.settings.model import ReturnKind
from volatility.arrays import Ints


def price_moves(prices: pl.DataFrame, first_rows: Ints) -> pl.DataFrame:
    """The move to each price from the one before, for prices sorted by symbol and date.

    `level` is the adjusted close where there is one, else the close. `ratio` compares two adjusted
    closes or else two closes, never one of each. A missing day stays missing: filling it would
    invent a zero return. The symbols' `first_rows` have no move, and screening leaves them out.
    """
    close, adjusted = prices["close"].cast(pl.Float64), prices["adj_close"].cast(pl.Float64)
    if adjusted.count() and (adjusted <= 0).any():
        # Subtracting dividends can take an adjusted close below zero while the price is sound.
        adjusted = adjusted.set((adjusted <= 0) & (close > 0), None)
    if adjusted.null_count() == len(adjusted):
        level, ratio = close, _ratios(close)
    elif adjusted.has_nulls():
        level, ratio = adjusted.fill_null(close), _ratios(adjusted).fill_null(_ratios(close))
    else:
        level, ratio = adjusted, _ratios(adjusted)
    moves = {"level": level, "previous_level": level.shift(), "adj_close": adjusted}
    return pl.DataFrame(moves | {"ratio": ratio.scatter(first_rows, 1.0)})


def daily_returns(
    moves: pl.DataFrame, kind: ReturnKind, factor: pl.Series | None = None
) -> pl.Series:
    """Each move's return, without the `factor` that is no return: 0.5 for a 2:1 split."""
    return as_returns(changes(moves, kind, factor), kind)


def changes(moves: pl.DataFrame, kind: ReturnKind, factor: pl.Series | None = None) -> pl.Series:
    """What each move's return is made from: a ratio of prices, their difference, or a level."""
    match kind:
        case "log" | "simple":
            return moves["ratio"] if factor is None else moves["ratio"] / factor
        case "difference":
            return moves["level"] - moves["previous_level"] * (1 if factor is None else factor)
        case "none":
            return moves["level"]


def as_returns(changes: pl.Series, kind: ReturnKind) -> pl.Series:
    """Ratios in percent. A step of its own, since a fit needs only the newest of them."""
    match kind:
        case "log":
            return 100 * changes.log()
        case "simple":
            return 100 * (changes - 1)
        case "difference" | "none":
            return changes


def _ratios(price: pl.Series) -> pl.Series:
    """Each price over the one before; null where either is missing, NaN where not positive."""
    before = price.shift()
    ratio = price / before
    if not 1e-50 < (price.min() or 0) <= price.max() < 1e50:  # type: ignore[operator]
        valid = (price > 0) & (before > 0) & ratio.is_between(1e-100, 1e100)
        ratio = ratio.set(~valid & ratio.is_not_null(), np.nan)
    return ratio
