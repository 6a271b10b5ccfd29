"""Each forecast against the return that followed, added up over runs of forecasts."""

from typing import NamedTuple

import numpy as np
import polars as pl

from volatility.arrays import Flags, Floats, Ints
from volatility.compilation import compiled
from volatility.formulas.outcomes import (
    LARGEST_RATIO,
    LOSSES,
    NEXT_RETURN,
    SCORED_HORIZONS,
    SIDES,
    qlike_losses,
)

RECENT = 250
# The recent sample looks no further back than this many forecasts, so that the rows to read stay
# few when a symbol can no longer be scored.
RECENT_REACH = 500
# By horizon. Twice its length, since Bartlett's weights discount the lags that overlap.
NEWEY_WEST_LAGS = tuple(max(5, 2 * sessions) for sessions in SCORED_HORIZONS)

LOSS_SUMS = ("compared", "qlike", "ewma_qlike", "gap_products", "gap_sums", "gap_weights")
SIDE_SUMS = (
    *("scored", "pairs"),
    *("breaches_95", "entries_95", "exits_95", "repeats_95"),
    *("breaches_99", "entries_99", "exits_99", "repeats_99"),
    *("tail_scored", "tail_breaches", "tail_sum", "tail_squares"),
)
# The columns of an array of sums.
SUMS = (
    *(side + name for side in SIDES for name in SIDE_SUMS),
    *(name + suffix for suffix in SCORED_HORIZONS.values() for name in LOSS_SUMS),
)
_SCORED, _PAIRS = SUMS.index("scored"), SUMS.index("pairs")
_VAR_95, _VAR_99 = SUMS.index("breaches_95"), SUMS.index("breaches_99")
_TAIL, _QLIKE = SUMS.index("tail_scored"), SUMS.index("compared")


class SideScores(NamedTuple):
    """By forecast, for a long or a short position."""

    scored: Flags
    breach_95: Flags
    breach_99: Flags
    breach_975: Flags
    shortfall_multiple: Floats  # the loss over the expected shortfall


class Scores(NamedTuple):
    """By forecast. The floats are NaN where their measure cannot be scored."""

    long: SideScores
    short: SideScores
    qlike: Floats  # horizon x forecast
    ewma_qlike: Floats


def score(forecasts: pl.DataFrame) -> Scores:
    """Score forecasts sorted by symbol, model and as_of."""
    returns = forecasts.select(NEXT_RETURN).to_series().to_numpy()
    long, short = (_score_side(forecasts, side, -sign * returns) for side, sign in SIDES.items())
    return Scores(long, short, *map(np.array, zip(*qlike_losses(forecasts), strict=True)))


@np.errstate(all="ignore")
def _score_side(forecasts: pl.DataFrame, side: str, loss: Floats) -> SideScores:
    var_95, var_975, var_99, shortfall = (forecasts[side + name].to_numpy() for name in LOSSES)
    multiple = np.where(shortfall > 0, loss / shortfall, np.nan)
    return SideScores(
        np.isfinite(loss + var_95 + var_99 + var_975),
        loss > var_95,
        loss > var_99,
        loss > var_975,
        multiple.clip(-LARGEST_RATIO, LARGEST_RATIO),
    )


def recent_starts(scored: Flags, starts: Ints, stops: Ints) -> Ints:
    """Where each run's recent sample begins."""
    rows = np.append(-1, np.flatnonzero(scored))
    oldest = rows[np.maximum(np.searchsorted(rows, stops) - RECENT, 0)]
    cuts: Ints = np.max([starts, stops - 1 - RECENT_REACH, oldest], axis=0)
    return cuts


@compiled()
def add_up(
    scores: Scores, starts: Ints, stops: Ints, run_stops: Ints, sums: Floats, spans: Ints
) -> None:
    """Add rows starts[i]:stops[i] to sums[i], and put the first and last scored one in spans[i].

    A term that joins two forecasts belongs to the earlier, and may look past stops[i] to the end
    of the run. So sums over adjacent stretches add up, and carry no state between them.
    """
    for run in range(len(starts)):
        total = sums[run]
        for t in range(starts[run], stops[run]):
            if scores.long.scored[t]:
                if spans[run, 0] < 0:
                    spans[run, 0] = t
                spans[run, 1] = t
        _add_side(scores.long, starts[run], stops[run], total)
        _add_side(scores.short, starts[run], stops[run], total[len(SIDE_SUMS) :])
        for horizon, lags in enumerate(NEWEY_WEST_LAGS):
            rows = slice(starts[run], run_stops[run])
            _add_losses(
                scores.qlike[horizon, rows],
                scores.ewma_qlike[horizon, rows],
                stops[run] - starts[run],
                lags,
                total[_QLIKE + horizon * len(LOSS_SUMS) :],
            )


@compiled()
def _add_side(scores: SideScores, start: int, stop: int, total: Floats) -> None:
    """Add some rows to `total`, whose columns are SIDE_SUMS."""
    scored = scores.scored
    for t in range(start, stop):
        if not scored[t]:
            continue
        total[_SCORED] += 1
        total[_VAR_95] += scores.breach_95[t]
        total[_VAR_99] += scores.breach_99[t]
        if scored[t + 1]:
            total[_PAIRS] += 1
            for column, breach in (_VAR_95, scores.breach_95), (_VAR_99, scores.breach_99):
                # Entries, exits and repeats are 01, 10 and 11 in binary.
                if breach[t] or breach[t + 1]:
                    total[column + 2 * breach[t] + breach[t + 1]] += 1

        multiple = scores.shortfall_multiple[t]
        if not np.isnan(multiple):
            total[_TAIL] += 1
            if scores.breach_975[t]:
                total[_TAIL + 1] += 1
                total[_TAIL + 2] += multiple
                total[_TAIL + 3] += multiple * multiple


@compiled()
def _add_losses(qlike: Floats, ewma_qlike: Floats, count: int, lags: int, total: Floats) -> None:
    """Add the first `count` losses to `total`, whose columns are LOSS_SUMS."""
    gaps, present = np.zeros(count + lags), np.zeros(count + lags)
    for t in range(min(count + lags, len(qlike))):
        if not np.isnan(qlike[t] - ewma_qlike[t]):
            gaps[t], present[t] = qlike[t] - ewma_qlike[t], 1.0
    # Lag by lag, so that the inner loop is vectorised.
    ahead, weights = gaps[:count].copy(), np.ones(count)
    for lag in range(1, lags + 1):
        weight, later, is_later = 2 * (1 - lag / (lags + 1)), gaps[lag:], present[lag:]
        for t in range(count):
            ahead[t] += weight * later[t]
            weights[t] += weight * is_later[t]
    for t in range(count):
        if present[t]:
            total[0] += 1
            total[1] += qlike[t]
            total[2] += ewma_qlike[t]
            total[3] += gaps[t] * ahead[t]
            total[4] += gaps[t] * weights[t] + ahead[t]
            total[5] += weights[t]
