"""Each forecast against the return that followed, added up over runs of forecasts."""

from typing import NamedTuple

import numpy as np
import polars as pl

from volatility.arrays import Flags, Floats, Ints
from volatility.compilation import compiled
from volatility.formulas.outcomes import NEXT_RETURN

RECENT = 250
# The recent sample looks no further back than this many forecasts, so that the rows to read stay
# few when a symbol can no longer be scored.
RECENT_REACH = 500
NEWEY_WEST_LAGS = 5

# The columns of an array of sums.
SUMS = (
    *("scored", "pairs"),
    *("breaches_95", "entries_95", "exits_95", "repeats_95"),
    *("breaches_99", "entries_99", "exits_99", "repeats_99"),
    *("tail_scored", "tail_breaches", "tail_sum", "tail_squares"),
    *("compared", "qlike", "ewma_qlike", "gap_products", "gap_sums", "gap_weights"),
)
_SCORED, _PAIRS = SUMS.index("scored"), SUMS.index("pairs")
_VAR_95, _VAR_99 = SUMS.index("breaches_95"), SUMS.index("breaches_99")
_TAIL, _QLIKE = SUMS.index("tail_scored"), SUMS.index("compared")

_LARGEST_RATIO = 1e50  # of a loss to its forecast; keeps sums of fourth powers finite


class Scores(NamedTuple):
    """By forecast. The floats are NaN where their measure cannot be scored."""

    scored: Flags
    breach_95: Flags
    breach_99: Flags
    breach_975: Flags
    shortfall_multiple: Floats  # the loss over the expected shortfall
    qlike: Floats
    ewma_qlike: Floats


def score(forecasts: pl.DataFrame, stops: Ints) -> Scores:
    """Score forecasts sorted by date within runs of one symbol and model, which end at `stops`."""
    loss = -forecasts.select(NEXT_RETURN).to_series().to_numpy()
    var_95, var_99, var_975 = (forecasts[f"value_at_risk_{x}"].to_numpy() for x in (95, 99, 975))
    scored = np.isfinite(loss + var_95 + var_99 + var_975)
    scored[stops - 1] = False
    loss[~scored] = np.nan
    with np.errstate(all="ignore"):
        return Scores(
            scored,
            loss > var_95,
            loss > var_99,
            loss > var_975,
            _ratio(loss, forecasts["expected_shortfall_975"].to_numpy()),
            _qlike(loss, forecasts["volatility"].to_numpy()),
            _qlike(loss, forecasts["ewma_volatility"].to_numpy()),
        )


def _ratio(loss: Floats, scale: Floats) -> Floats:
    ratio = loss / scale
    ratio[scale <= 0] = np.nan
    return ratio.clip(-_LARGEST_RATIO, _LARGEST_RATIO, out=ratio)


def _qlike(loss: Floats, volatility: Floats) -> Floats:
    """log h + r^2 / h. The form that subtracts log r^2 ranks alike, but fails on a zero return."""
    qlike: Floats = 2 * np.log(volatility) + np.square(_ratio(loss, volatility))
    return qlike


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
    scored, qlike, ewma_qlike = scores.scored, scores.qlike, scores.ewma_qlike
    for run in range(len(starts)):
        total = sums[run]
        for t in range(starts[run], stops[run]):
            if not scored[t]:
                continue
            if spans[run, 0] < 0:
                spans[run, 0] = t
            spans[run, 1] = t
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

            gap = qlike[t] - ewma_qlike[t]
            if not np.isnan(gap):
                weights, ahead = 1.0, gap
                for lag in range(1, min(NEWEY_WEST_LAGS + 1, run_stops[run] - t)):
                    later = qlike[t + lag] - ewma_qlike[t + lag]
                    if not np.isnan(later):
                        weight = (NEWEY_WEST_LAGS + 1 - lag) * (2 / (NEWEY_WEST_LAGS + 1))
                        weights += weight
                        ahead += weight * later
                total[_QLIKE] += 1
                total[_QLIKE + 1] += qlike[t]
                total[_QLIKE + 2] += ewma_qlike[t]
                total[_QLIKE + 3] += gap * ahead
                total[_QLIKE + 4] += gap * weights + ahead
                total[_QLIKE + 5] += weights
