"""Filtered historical simulation: the tails of a fit's own standardised residuals."""

import numpy as np

from schemas.settings.model import Model
from volatility.arrays import Floats, Ints, Residuals
from volatility.compilation import compiled
from volatility.models.distributions import LEVELS, SHORTFALL, student_tails

TAIL_WINDOW = 750

# A fit has seen its own residuals, and not the next change of regime: on stocks, their quantiles
# are breached about a ninth too often at every level. So each is read this much further out.
ALLOWANCE = 0.9
ENSEMBLE_ALLOWANCE = 1.0  # none, since most of its variance never saw the residual

# Cantelli: no shock of unit variance has its 1% quantile further out. Residuals get there only
# when a run of unchanged prices has let the volatility decay to nearly nothing.
_WIDEST = -10.0

# A tail is known only from falls. With few of them, the reference tail is a floor on the risk;
# with enough, it plays no part; in between it fades out, so that no day sees a step.
_FALL = -0.1
_FEW_FALLS, _ENOUGH_FALLS = 40, 100

_SORTED_TOGETHER = 128  # windows; their copies stay in the processor's cache

# By the number of residuals, the wider of two: the t that allows for a volatility estimated from
# so few (an EWMA's is worth 32 at most), and a typical stock's t(4) at unit variance.
_REFERENCE = np.minimum(
    student_tails(np.arange(33.0).clip(min=2)[:, None]),
    student_tails(np.array([[4.0]])) * np.sqrt(0.5),
)


def allowance_of(model: Model) -> float:
    """The share of each tail probability at which a model's residuals are read."""
    return ENSEMBLE_ALLOWANCE if model.variance == "ensemble" else ALLOWANCE


def empirical_tails(residuals: Residuals, allowance: float = ALLOWANCE, sides: int = 1) -> Floats:
    """Window x 4: the 5%, 2.5% and 1% quantiles, and the mean below the 2.5% one. All negative.

    With two `sides`, four more follow: those of the negated residuals, for a short position.
    A new draw falls below the p (n + 1)-th smallest of n with probability p, so that is the
    position used. The usual 1 + p (n - 1)-th would be breached 1.13% of the time at 1%.
    """
    stops = residuals.bounds[1:]
    starts = np.maximum(residuals.bounds[:-1], stops - TAIL_WINDOW)
    tails = np.empty((sides, len(stops), len(LEVELS) + 1))
    for first in range(0, len(stops), _SORTED_TOGETHER):
        some = slice(first, first + _SORTED_TOGETHER)
        ordered = np.empty((len(stops[some]), TAIL_WINDOW))
        _copy_finite(residuals.standardized, starts[some], stops[some], ordered)
        ordered.sort()
        for side in range(sides):
            if side:
                _negate(ordered)
            _read_tails(ordered, allowance, _REFERENCE, tails[side, some])
    return np.hstack(list(tails))


@compiled()
def _negate(ordered: Floats) -> None:
    """Negate each row's finite values, and keep them in order."""
    for x in ordered:
        n = np.searchsorted(x, np.inf)
        for t in range((n + 1) // 2):
            x[t], x[n - 1 - t] = -x[n - 1 - t], -x[t]


@compiled()
def _copy_finite(values: Floats, starts: Ints, stops: Ints, rows: Floats) -> None:
    """One window a row. Infinity, which sorts last, stands for whatever is missing."""
    for window in range(len(rows)):
        source, row = values[starts[window] : stops[window]], rows[window]
        for t in range(len(source)):
            row[t] = source[t] if abs(source[t]) < np.inf else np.inf
        for t in range(len(source), TAIL_WINDOW):
            row[t] = np.inf


@compiled()
def _read_tails(ordered: Floats, allowance: float, reference: Floats, tails: Floats) -> None:
    for window in range(len(ordered)):
        x, tail = ordered[window], tails[window]
        n = falls = 0
        for t in range(len(x)):
            n += int(x[t] < np.inf)
            falls += int(x[t] < _FALL)
        for column, level in enumerate(LEVELS):
            position = allowance * level * (n + 1)
            rank = int(position)
            tail[column] = (
                x[rank - 1] + (position - rank) * (x[rank] - x[rank - 1]) if rank else x[0]
            )
        below = max(int(allowance * LEVELS[SHORTFALL] * (n + 1)), 1)
        tail[-1] = 0.0
        for t in range(below):
            tail[-1] += x[t] / below

        weight = min(max((_ENOUGH_FALLS - falls) / (_ENOUGH_FALLS - _FEW_FALLS), 0.0), 1.0)
        for column in range(len(tail)):
            seen = min(max(tail[column], _WIDEST), 0.0)
            floor = reference[min(n, len(reference) - 1), column]
            tail[column] = seen + weight * min(floor - seen, 0.0)
