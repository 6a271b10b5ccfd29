"""Fitting in standard units, so that results do not depend on the units of the data."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from schemas.settings.model import Model
from volatility.arrays import Floats
from volatility.models.mean import Regression
from volatility.models.terms import TermValues, positions

_NOISE = 1e-10  # a part of the data this small is rounding error


def is_estimable(regression: Regression) -> bool:
    """Whether the data are finite, the columns distinct, and something is left to explain."""
    table = np.vstack((regression.columns, regression.target))
    with np.errstate(all="ignore"):
        table /= np.sqrt(np.mean(table**2, axis=1, keepdims=True))
    if not np.isfinite(table).all():
        return False
    return bool(np.linalg.matrix_rank(table.T, rtol=_NOISE) == len(table))


@dataclass(frozen=True)
class Scaling:
    """A regression whose least-squares residuals have variance 1, and the way back."""

    model: Model
    scaled: Regression
    unit: float
    # The original slopes are to_slopes @ scaled slopes + shift.
    to_slopes: Floats
    shift: Floats

    @classmethod
    def of(cls, model: Model, regression: Regression) -> Self:
        """The scaling of an estimable regression."""
        columns, target = regression.columns, regression.target
        centres, shift = np.zeros((2, len(columns)))
        if model.constant:  # else a price level's lags would be all but the intercept again
            centres[1:], shift[0] = columns[1:].mean(axis=1), target.mean()
            columns, target = columns - centres[:, None], target - shift[0]
        sizes = np.sqrt(np.mean(columns**2, axis=1))
        standard = columns / sizes[:, None]
        errors = target - np.linalg.lstsq(standard.T, target)[0] @ standard
        unit = float(np.sqrt(np.mean(errors**2)))
        sizes[positions(model.terms, "ar")] = unit  # which keeps the ar terms as they are
        to_slopes = np.diag(unit / sizes)
        if model.constant:
            to_slopes[0] -= centres * unit / sizes
        scaled = replace(regression, target=target / unit, columns=columns / sizes[:, None])
        return cls(model, scaled, unit, to_slopes, shift)

    def restore(self, scaled: Floats) -> tuple[Floats, Floats]:
        """The coefficients in the data's units, and their derivatives by the scaled ones."""
        terms, slopes = self.model.terms, slice(len(self.shift))
        fit, omega = TermValues(terms, scaled), terms.index("omega")
        values, jacobian = scaled.copy(), np.eye(len(scaled))
        values[slopes] = self.to_slopes @ scaled[slopes] + self.shift
        jacobian[slopes, slopes] = self.to_slopes
        if self.model.variance == "egarch":
            values[omega] += 2 * np.log(self.unit) * (1 - fit.total("beta"))
            jacobian[omega, positions(terms, "beta")] = -2 * np.log(self.unit)
        else:
            power = fit.total("delta") if self.model.variance == "aparch" else 2
            jacobian[omega, omega] = self.unit**power
            values[omega] *= self.unit**power
            jacobian[omega, positions(terms, "delta")] = values[omega] * np.log(self.unit)
        return values, jacobian
