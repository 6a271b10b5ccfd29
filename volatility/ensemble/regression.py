"""The regression: log(next variance / long-run level) is linear in the terms."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from volatility.arrays import Days, Flags, Floats, Ints, Windows
from volatility.compilation import compiled
from volatility.ensemble.averages import lagged
from volatility.ensemble.inputs import Inputs, split_inputs
from volatility.ensemble.seasons import DATED_SESSIONS
from volatility.ensemble.terms import Terms
from volatility.ensemble.weights import (
    HISTORY_TERMS,
    SEASONAL_TERMS,
    SPAN_ENDS,
    TERMS,
    next_session_weights,
)
from volatility.screening.histories import Histories

_TREND, _EARNINGS = TERMS.index("trend_16"), TERMS.index("earnings")
# Session x span: averages the dated sessions over each span.
_SESSIONS = np.arange(1, DATED_SESSIONS + 1)[:, None]
_SPAN_MEANS = ((SPAN_ENDS[:-1] < _SESSIONS) & (SPAN_ENDS[1:] >= _SESSIONS)) / np.diff(SPAN_ENDS)

# The own correction regresses a symbol's past errors on a constant, the log forecast, the trend
# and the earnings term: a currency, for one, has no earnings and no fear of falls.
_PENALTIES = (1000.0, 200.0, 15.0, 30.0)
_OWN = len(_PENALTIES)
_ERROR_DECAY = 0.5 ** (1 / 2000)
_LARGEST_ERROR = 25.0  # times the forecast variance
_LARGEST_CORRECTION = 1.0


class NextSessions(NamedTuple):
    """By forecast: what the regression expects."""

    variance: Floats  # of the next session
    seasonally_adjusted: Floats  # the same without the seasonal terms
    earnings: Floats  # forecast x span: the mean of that term, with its weight
    variant: Ints


@dataclass(frozen=True, kw_only=True)
class RegressionWindows(Windows):
    """Returns with the regression's forecasts."""

    variances: Floats  # beside values: what was forecast for each; NaN for a history's first few
    ahead: NextSessions  # by window

    def take(self, which: Ints | Flags | slice) -> Self:
        """Some of the windows, over the same values."""
        ahead = NextSessions._make(figures[which] for figures in self.ahead)
        return replace(super().take(which), ahead=ahead)


def with_regression(
    histories: Histories, rows: Ints, windows: Windows, market: Windows | None, sessions: Days
) -> RegressionWindows:
    """Forecast along windows that each hold all the returns known at their row.

    `market` has the index's returns as known at each row, and `sessions` its coming dates.
    """
    start, stop, variant = np.zeros((3, len(rows)), np.int64)
    variance, adjusted = np.full((2, len(rows)), np.nan)
    ahead = NextSessions(variance, adjusted, np.zeros((len(rows), len(SPAN_ENDS) - 1)), variant)
    values, days, past, offset = [np.empty(0)], [np.empty(0, np.int32)], [np.empty(0)], 0
    with np.errstate(all="ignore"):
        for part in split_inputs(histories, rows, windows, market):
            regression = Regression(part.inputs, next_session_weights())
            expected = regression.forecast(part.stop - 1, sessions[part.windows])
            for every, some in zip(ahead, expected, strict=True):
                every[part.windows] = some
            start[part.windows], stop[part.windows] = offset + part.start, offset + part.stop
            values.append(part.inputs.returns)
            days.append(part.inputs.days)
            past.append(regression.past_variances)
            offset += len(part.inputs.days)
    laid_out = np.concatenate(values), np.concatenate(days), start, stop
    return RegressionWindows(*laid_out, variances=np.concatenate(past), ahead=ahead)


class Regression:
    """Some histories' terms, and the forecasts that `weights` made along them."""

    def __init__(self, inputs: Inputs, weights: Floats) -> None:
        self._terms = terms = Terms(inputs)
        self._weights = weights
        # A history's last forecast meets the next one's first return, and is not used.
        places, following = np.arange(len(inputs.days)), np.roll(inputs.days, -1)
        seasonal = terms.seasons.terms(places, inputs.days, following)
        logs = _weigh(terms.values, seasonal, weights, terms.variant)
        surprises = np.roll(inputs.returns, -1) ** 2 / (terms.level * np.exp(logs))
        errors = np.minimum(surprises, _LARGEST_ERROR) - 1
        self._slopes = _own_slopes(logs, terms.values[_TREND], seasonal[0], errors, inputs.bounds)
        self.past_variances = lagged(self._variance(slice(None), logs, seasonal[0]), inputs.bounds)

    def forecast(self, known: Ints, sessions: Days) -> NextSessions:
        """After the returns at places `known`."""
        values, variant = self._terms.values.take(known, axis=1), self._terms.variant[known]
        seasonal = self._terms.seasons.terms(known, sessions[:, 0], sessions[:, 1])
        variance, adjusted = (
            self._variance(known, _weigh(values, season, self._weights, variant), season[0])
            for season in (seasonal, np.zeros_like(seasonal))
        )
        earnings = self._terms.seasons.earnings(known[:, None], sessions[:, 1:]) @ _SPAN_MEANS
        earnings *= np.maximum(self._weights[variant, _EARNINGS] + self._slopes[-1, known], 0)[
            :, None
        ]
        return NextSessions(variance, adjusted, earnings, variant)

    def _variance(self, known: Ints | slice, logs: Floats, earnings: Floats) -> Floats:
        b, trend = self._slopes[:, known], self._terms.values[_TREND, known]
        own = b[0] + b[1] * logs + b[2] * trend + b[3] * earnings
        own = own.clip(-_LARGEST_CORRECTION, _LARGEST_CORRECTION)
        variance: Floats = self._terms.level[known] * np.exp(logs + own)
        return variance


@compiled(fastmath={"contract"})
def _weigh(values: Floats, seasonal: Floats, weights: Floats, variant: Ints) -> Floats:
    logs = np.empty(len(variant))
    for place in range(len(variant)):
        own, total = weights[variant[place]], 0.0
        for term in range(len(HISTORY_TERMS)):
            total += own[term] * values[term, place]
        for term in range(len(SEASONAL_TERMS)):
            total += own[len(HISTORY_TERMS) + term] * seasonal[term, place]
        logs[place] = total
    return logs


@compiled(fastmath={"contract"})
def _own_slopes(
    logs: Floats, trend: Floats, earnings: Floats, errors: Floats, bounds: Ints
) -> Floats:
    """Regressor x place: the ridge regression of the errors before each place.

    The sums change slowly, so one Gauss-Seidel sweep a session keeps up with the solution.
    """
    slopes = np.empty((_OWN, len(logs)))
    sums, b = np.empty((_OWN, _OWN + 1)), np.empty(_OWN)  # the normal equations, and their solution
    for history in range(len(bounds) - 1):
        sums[:], b[:] = 0.0, 0.0
        for place in range(bounds[history], bounds[history + 1]):
            for i in range(_OWN):
                rest = sums[i, _OWN]
                for j in range(1, _OWN):
                    rest -= sums[i, (i + j) % _OWN] * b[(i + j) % _OWN]
                b[i] = slopes[i, place] = rest * (1 / (sums[i, i] + _PENALTIES[i]))
            if np.isfinite(errors[place]):
                x = (1.0, logs[place], trend[place], earnings[place], errors[place])
                for i in range(_OWN):
                    for j in range(_OWN + 1):
                        sums[i, j] = _ERROR_DECAY * sums[i, j] + x[i] * x[j]
    return slopes
