"""Our models in arch's terms: a joint ARMA mean, and variances that start as ours do."""

from functools import cached_property
from typing import Any

import numpy as np
from arch.univariate import APARCH, EGARCH, GARCH, ConstantVariance, SkewStudent
from arch.univariate.base import ARCHModel
from arch.univariate.volatility import VolatilityProcess
from scipy.linalg import block_diag

from schemas.settings.model import Model
from volatility.arrays import Floats
from volatility.models.distributions import arch_distribution
from volatility.models.mean import Regression
from volatility.models.terms import positions

_LARGEST_ROOT = 0.9999
_LARGEST_SKEW = 0.95
_SMALLEST_OMEGA = 1e-8
_POWERS = (0.5, 4.0)  # below, the likelihood has a sharp peak at every return


class _FromMeanSquare(VolatilityProcess):
    """Starts the recursion from the current shocks' mean square, not from a fixed backcast."""

    first_guess: Floats

    def compute_variance(
        self, parameters: Any, resids: Any, sigma2: Any, backcast: Any, var_bounds: Any
    ) -> Any:
        presample = self.backcast_transform(float(np.mean(resids**2)))
        recursion = super().compute_variance  # type: ignore[safe-super]
        return recursion(parameters, resids, sigma2, presample, var_bounds)

    def starting_values(self, resids: Any) -> Any:
        """We bring our own starts, but arch would search its grid even so."""
        return self.first_guess


class _Garch(_FromMeanSquare, GARCH):
    def bounds(self, resids: Any) -> list[tuple[float, float]]:
        return [(_SMALLEST_OMEGA, 10.0), *super().bounds(resids)[1:]]


class _Constant(_FromMeanSquare, ConstantVariance):
    def bounds(self, resids: Any) -> list[tuple[float, float]]:
        return [(_SMALLEST_OMEGA, 100.0)]


class _Egarch(_FromMeanSquare, EGARCH):
    def constraints(self) -> tuple[Any, Any]:
        """Large shocks may not lower the variance: the filter would never forget its start."""
        matrix, floor = super().constraints()
        size = np.repeat((0.0, 1.0, 0.0), (1, self.p, self.o + self.q))
        return np.vstack((matrix, size)), np.append(floor, 0.0)


class _Aparch(_FromMeanSquare, APARCH):
    def bounds(self, resids: Any) -> list[tuple[float, float]]:
        return [(_SMALLEST_OMEGA, 10.0), *super().bounds(resids)[1:-1], _POWERS]

    def constraints(self) -> tuple[Any, Any]:
        """arch keeps alpha + beta under 1, which cuts off stationary fits unless delta is 2."""
        return np.repeat([(0.0, -1.0, 0.0)], (1 + self.p + self.o, self.q, 1), 1), np.array([-1.0])


class _SkewStudent(SkewStudent):
    def bounds(self, resids: Any) -> list[tuple[float, float]]:
        """At a skew of 1 one tail vanishes, and with it the quantiles."""
        return [super().bounds(resids)[0], (-_LARGEST_SKEW, _LARGEST_SKEW)]


def _process(model: Model) -> Any:
    p, q = model.arch_lags, model.garch_lags
    if model.variance == "constant":
        return _Constant()
    kind = {"egarch": _Egarch, "aparch": _Aparch}.get(model.variance, _Garch)
    return kind(p, 0 if model.variance == "garch" else p, q)


class JointModel(ARCHModel):
    """An ARIMA or ADL mean, which arch estimates together with a variance and a distribution."""

    def __init__(self, model: Model, regression: Regression, start: Floats) -> None:
        process = _process(model)
        skewed = model.distribution == "skewt"
        distribution = _SkewStudent() if skewed else arch_distribution(model.distribution)
        super().__init__(regression.target, process, distribution, rescale=False)
        self._model, self._regression = model, regression
        self._start, process.first_guess, _ = self._parse_parameters(start)
        self._variance_bounds = process.variance_bounds(self.resids(self._start))

    def search(self, start: Floats) -> Floats:
        """Where arch's optimiser ends up, whatever it says of its own success."""
        result = self.fit(
            disp="off", starting_values=start, show_warning=False, options={"maxiter": 200}
        )
        return np.array(result.params, dtype=np.float64)

    def variances(self, values: Floats) -> tuple[Floats, Floats]:
        """The shocks and their variances."""
        return self._fitted_resids_variance(values, 1.0, self._variance_bounds)

    def log_densities(self, values: Floats) -> Floats:
        """Each session's part of the log-likelihood."""
        shape = self._parse_parameters(values)[2]
        return np.asarray(self.distribution.loglikelihood(shape, *self.variances(values), True))

    def limits(self) -> tuple[Floats, Floats]:
        """Every bound and constraint, as matrix @ values >= floor."""
        shocks = self.resids(self._start)
        bounds = self.bounds() + self.volatility.bounds(shocks) + self.distribution.bounds(shocks)
        low, high = np.array(bounds, dtype=np.float64).T
        parts = [part.constraints() for part in (self, self.volatility)]
        blocks = block_diag(*(matrix for matrix, _ in parts))
        blocks = np.pad(blocks, ((0, 0), (0, self.distribution.num_params)))
        matrix = np.vstack((np.eye(len(low)), -np.eye(len(low)), blocks))
        floor = np.concatenate((low, -high, *(floor for _, floor in parts)))
        return matrix[np.isfinite(floor)], floor[np.isfinite(floor)]

    @cached_property
    def num_params(self) -> int:
        return len(self._regression.columns) + self._model.ma

    def parameter_names(self) -> list[str]:
        return list(self._model.terms[: self.num_params])

    def starting_values(self) -> Any:
        return self._start

    def resids(self, params: Any, y: Any = None, regressors: Any = None) -> Any:
        # A trial step past invertibility overflows; the optimiser needs a number to back off from.
        return np.fmax(np.fmin(self._regression.shocks(params), 1e50), -1e50)

    def constraints(self) -> tuple[Any, Any]:
        """Stationarity and invertibility of an ARMA mean: exact to order 2, necessary beyond."""
        rows = []
        for stem, sign in (("ar", -1), ("ma", 1)) if self._model.ma else ():
            lags = np.eye(self.num_params)[positions(self._model.terms, stem)]
            if len(lags):
                alternating = (-1.0) ** np.arange(1, len(lags) + 1)
                rows += [sign * lags.sum(axis=0), sign * alternating @ lags]
            if len(lags) > 1:
                rows += [lags[-1], -lags[-1]]
        return np.reshape(rows, (len(rows), self.num_params)), np.full(len(rows), -_LARGEST_ROOT)

    def _adjust_sample(self, first_obs: Any, last_obs: Any) -> None:
        """The regression has already held back its lags, so the sample is always all of it."""

    def _scale_changed(self) -> None:
        """Never called, since rescaling is off."""

    def _not_offered(self, *args: Any, **options: Any) -> Any:
        raise NotImplementedError

    # arch maximises numerically when the closed forms decline. Forecasts are projection's job.
    _fit_no_arch_normal_errors = _fit_no_arch_normal_errors_params = _not_offered
    simulate = forecast = _not_offered
