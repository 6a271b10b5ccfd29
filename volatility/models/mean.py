"""The mean equation: ARIMA and ADL are both a regression with moving-average errors."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from schemas.settings.model import Model
from volatility.arrays import Floats, Windows
from volatility.models.recursion import padded, recurse
from volatility.models.terms import TermValues, positions


@dataclass(frozen=True)
class Regression:
    """One window, differenced and lagged. The columns go with mu, the ar and the x terms."""

    target: Floats
    columns: Floats  # column x session
    next_columns: Floats
    carried: float  # what the next value equals if its d-th difference is 0

    @classmethod
    def of(cls, model: Model, windows: Windows, index: int) -> Self:
        """The regression for a window that is longer than the model holds back."""
        rows = slice(windows.start[index], windows.stop[index])
        # A zero stands in for the next session, so that its lags line up like any other's.
        series = np.diff(np.append(windows.values[rows], 0.0), model.d)
        first = model.held_back - model.d
        columns = [np.ones(len(series) - first)] * model.constant
        columns += [series[first - lag : -lag] for lag in range(1, model.ar + 1)]
        if model.x_lags:
            if windows.regressors is None or windows.next_regressors is None:
                raise ValueError("An ADL model needs windows from with_regressor.")
            regressors = np.vstack((windows.regressors[rows], windows.next_regressors[index]))
            columns += list(np.diff(regressors, model.d, axis=0)[first:].T)
        table = np.reshape(columns, (len(columns), len(series) - first))
        return cls(series[first:-1], table[:, :-1].copy(), table[:, -1].copy(), -series[-1])

    def shocks(self, mean_values: Floats) -> Floats:
        """What the mean leaves unexplained. Shocks before the window are 0."""
        slopes, ma = mean_values[: len(self.columns)], mean_values[len(self.columns) :]
        errors: Floats = self.target - slopes @ self.columns
        return recurse(errors, -ma, 0.0) if len(ma) else errors

    def next_mean(self, mean_values: Floats, shocks: Floats) -> float:
        """The next value's expectation; NaN if it needs a regressor that is not yet known."""
        ma_order = len(mean_values) - len(self.columns)
        recent = padded(shocks[::-1][:ma_order], ma_order)
        return float(self.carried + mean_values @ np.concatenate((self.next_columns, recent)))


def mean_values(fit: TermValues) -> Floats:
    """The mean's coefficients, in the order that Regression takes them."""
    return fit.values[positions(fit.terms, "mu", "ar", "x", "ma")]


def shock_weights(model: Model, fit: TermValues, steps: int) -> Floats:
    """What a unit shock adds to the cumulative return, or to the level, 0, 1, ... sessions on."""
    weights = recurse(padded(np.append(1.0, fit.lags("ma")), steps), fit.lags("ar"), 0.0)
    for _ in range(model.d + (model.returns != "none")):
        weights = np.cumsum(weights)
    return weights
