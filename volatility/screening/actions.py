"""Splits and dividends that a source states, applied only where the prices still show them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from volatility.arrays import Flags, Floats, Ints
from volatility.screening.histories import Histories
from volatility.screening.labels import Factors

_RATIOS = [*range(2, 11), 12, 15, 20, 25, 30, 40, 50, 100]
# Ratios such as 3:2 are bonus issues, and have no reverse.
_SPLITS = np.r_[-np.log([5 / 4, 4 / 3, 3 / 2, 5 / 2, *_RATIOS]), np.log(_RATIOS)]
# In usual moves: how large an action must be for the price to tell whether it is still in it.
# Smaller ones are taken to be in a plain close, and out of an adjusted one.
_VISIBLE_SPLIT, _VISIBLE_DIVIDEND, _VISIBLE_IF_ADJUSTED = 1.5, 3.0, 6.0
_VISIBLE_ERROR = 2.0  # the same for what an adjusted close gets wrong of a dividend
_SAME_DIVIDEND = 0.25  # vendors divide by different closes
_ROUNDING = 0.002  # a dividend's share of the price, below which the two closes cannot check it
_RESTATED = 0.05  # the least log difference between a stated previous close and the last close


@dataclass(frozen=True)
class Actions:
    """The stated actions, by ascending row."""

    rows: Ints
    split: Floats  # new shares for each old one; 1 for none
    dividend: Floats
    restated: Flags  # known only from the previous-close column
    contradicted: Flags  # the adjusted close disagrees with the close and the dividend
    factor: Floats  # taken out of the move; 1 where the prices were already adjusted

    @property
    def factors(self) -> Factors:
        """Those that were applied."""
        applied = self.factor != 1
        return Factors(self.rows[applied], self.factor[applied], self.factor[applied])


def nearest_split(move: Floats) -> Floats:
    """The log move of the common split or reverse split that is nearest each log move."""
    nearest: Floats = _SPLITS[np.abs(move[:, None] - _SPLITS).argmin(axis=1)]
    return nearest


def find_actions(histories: Histories, listed: pl.DataFrame) -> Actions:
    """Actions from the prices' own columns and from a list, which wins where both speak."""
    rows, split, dividend = stated_actions(histories, listed)
    usual = histories.usual_moves(rows)
    move = np.log(histories.ratio[rows])
    adjusted = ~np.isnan(
        histories.column("adj_close", rows) * histories.column("adj_close", rows - 1)
    )
    with np.errstate(all="ignore"):
        close = histories.close[rows]
        in_column = move - np.log(close / histories.close[rows - 1])
        of_split, of_dividend = -np.log(split), -np.log1p(dividend / close)
        # Some vendors write a 2:1 split as 0.5.
        plain = np.abs(of_split) > _VISIBLE_IF_ADJUSTED * usual
        of_split[plain & (np.abs(move + of_split) < np.abs(of_split) / 4)] *= -1
        visible = (
            np.abs(of_split) > np.where(adjusted, _VISIBLE_IF_ADJUSTED, _VISIBLE_SPLIT) * usual
        )
        taken_out = adjusted & (np.abs(in_column + of_split) < np.abs(of_split) / 2)
        size = _if_shown(np.where(taken_out, 0, of_split), move, visible, ~adjusted)

        # What the adjusted close adds for the dividend, as a multiple of what it should.
        added = in_column + np.where(taken_out, of_split, 0)
        times = np.where(adjusted, added / -of_dividend, 0)
        agrees = np.abs(times - 1) < _SAME_DIVIDEND
        counts = np.cumsum(agrees) - agrees
        # If it agreed before, the close is a plain one, and a dividend is either in it or left out.
        agreed = counts > counts[np.searchsorted(rows, histories.firsts(rows))]
        left_out, twice = (np.abs(times - wrong) < _SAME_DIVIDEND for wrong in (0, 2))
        exact = np.abs(of_dividend) > _ROUNDING
        error = np.where(agrees, 0, of_dividend * (1 - times))
        visible = np.abs(error) > np.where(adjusted, _VISIBLE_ERROR, _VISIBLE_DIVIDEND) * usual
        certain = ~adjusted | (exact & (twice | (left_out & agreed)))
        error = _if_shown(error, move - size, visible & ~twice, certain)
    factor, contradicted = np.exp(size + error), adjusted & (error != 0)

    more, steps = _restated(histories)
    every, first = np.unique(np.r_[rows, more], return_index=True)  # a stated action wins
    facts = np.hstack(([split, dividend, factor], [1 / steps, 0 * steps, steps]))
    split, dividend, factor = facts[:, first]
    return Actions(
        every, split, dividend, first >= len(rows), np.isin(every, rows[contradicted]), factor
    )


def _if_shown(size: Floats, move: Floats, visible: Flags, otherwise: Flags) -> Floats:
    """Each action's log size if the move shows it, or if it cannot and `otherwise`; else 0."""
    shows = np.abs(move - size) < np.abs(move)
    return np.where(np.where(visible, shows, otherwise) & np.isfinite(size + move), size, 0)


def stated_actions(histories: Histories, listed: pl.DataFrame) -> tuple[Ints, Floats, Floats]:
    """Rows, splits and dividends. One dated between two prices belongs to the later."""
    found: dict[str, dict[int, float]] = {"split": {}, "dividend": {}}
    located = histories.locate(listed) if len(listed) else None
    for name, none, combined in ("split", 1, pl.Expr.product), ("dividend", 0, pl.Expr.sum):
        if histories.has(name):
            values = histories.column(name)
            rows = np.flatnonzero((values > 0) & (values != none))
            found[name].update(zip(rows.tolist(), values[rows].tolist(), strict=True))
        if located is not None:
            inside = located["row"].to_numpy() < histories.bounds[located["owner"].to_numpy() + 1]
            given = located.filter(inside, pl.col(name) > 0, pl.col(name) != none)
            found[name].update(given.group_by("row").agg(combined(pl.col(name))).iter_rows())
    rows = np.array(sorted(found["split"] | found["dividend"]), np.int64)
    rows = rows[rows > histories.firsts(rows)]
    split = np.array([found["split"].get(row, 1.0) for row in rows.tolist()])
    return rows, split, np.array([found["dividend"].get(row, 0.0) for row in rows.tolist()])


def _restated(histories: Histories) -> tuple[Ints, Floats]:
    """Rows whose previous close the exchange restated for an action, and by what factor.

    A previous close that equals the last close shows nothing: many vendors just copy it.
    """
    if not histories.has("previous_close"):
        return np.zeros(0, np.int64), np.zeros(0)
    stated, close, days = histories.column("previous_close"), histories.close, histories.days
    with np.errstate(all="ignore"):
        rows = np.flatnonzero(np.abs(stated[1:] / close[:-1] - 1) > _RESTATED) + 1
        rows = rows[rows > histories.firsts(rows)]
        step, move = np.log(stated[rows] / close[rows - 1]), np.log(histories.ratio[rows])
        explains = np.abs(move - step) < np.abs(move) / 2
        # If it is back at the price before the last, then the last was a glitch.
        earlier = np.maximum(rows - 2, histories.firsts(rows))
        corrects = np.abs(np.log(stated[rows] / close[earlier])) < np.abs(step) / 2
    # After a missing row it is that day's close, and the step a true move.
    dates = days[rows - 1].astype("datetime64[D]"), days[rows].astype("datetime64[D]")
    adjacent = np.busday_count(*dates) <= 1
    exact = np.abs(step - nearest_split(step)) < 0.005
    chosen = explains & ~corrects & (exact | (adjacent & (stated[rows] != close[rows])))
    return rows[chosen], np.exp(step[chosen])
