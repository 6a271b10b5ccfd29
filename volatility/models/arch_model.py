"""Our models in arch's terms: a joint ARMA mean, and variances that start as ours do."""

from functools import cached_property
from typing import Any

import numpy as np
from arch.univariate import (
    APARCH,
    EGARCH,
    GARCH,
    ConstantVariance,
    GeneralizedError,
    Normal,
    SkewStudent,
    StudentsT,
)
from arch.univariate.base import ARCHModel
from arch.univariate.volatility import VolatilityProcess

from schemas.settings.model import Model
from volatility.arrays import Floats
from volatility.engine.general.coordinates import LARGEST_PARTIAL
from volatility.engine.parameters import LEAST_OMEGA
from volatility.models.general import Regression
from volatility.models.recursion import recurse, with_roots_within
from volatility.models.specification import LARGEST_SKEW, POWERS
from volatility.models.terms import positions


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
        return [(LEAST_OMEGA, 10.0), *super().bounds(resids)[1:]]


class _Constant(_FromMeanSquare, ConstantVariance):
    def bounds(self, resids: Any) -> list[tuple[float, float]]:
        return [(LEAST_OMEGA, 100.0)]


class _Egarch(_FromMeanSquare, EGARCH):
    def constraints(self) -> tuple[Any, Any]:
        matrix, floor = super().constraints()
        size = np.repeat((0.0, 1.0, 0.0), (1, self.p, self.o + self.q))
        return np.vstack((matrix, size)), np.append(floor, 0.0)


class _Aparch(_FromMeanSquare, APARCH):
    def bounds(self, resids: Any) -> list[tuple[float, float]]:
        return [(LEAST_OMEGA, 10.0), *super().bounds(resids)[1:-1], POWERS]

    def constraints(self) -> tuple[Any, Any]:
        """arch keeps alpha + beta under 1, which cuts off stationary fits unless delta is 2."""
        return np.repeat([(0.0, -1.0, 0.0)], (1 + self.p + self.o, self.q, 1), 1), np.array([-1.0])


class _SkewStudent(SkewStudent):
    def bounds(self, resids: Any) -> list[tuple[float, float]]:
        return [super().bounds(resids)[0], (-LARGEST_SKEW, LARGEST_SKEW)]


def _process(model: Model) -> Any:
    p, q = model.arch_lags, model.garch_lags
    if model.variance == "constant":
        return _Constant()
    kind = {"egarch": _Egarch, "aparch": _Aparch}.get(model.variance, _Garch)
    return kind(p, 0 if model.variance == "garch" else p, q)


class JointModel(ARCHModel):
    """An ARIMA or ADL mean, which arch estimates together with a variance and a distribution."""

    def __init__(self, model: Model, regression: Regression) -> None:
        process = _process(model)
        kinds: Any = {
            "normal": Normal,
            "t": StudentsT,
            "skewt": _SkewStudent,
            "ged": GeneralizedError,
        }
        super().__init__(regression.target, process, kinds[model.distribution](), rescale=False)
        self._model, self._regression = model, regression
        self._start, process.first_guess, _ = self._parse_parameters(regression.starts[0])

    def search(self) -> Floats:
        """Where arch's optimiser ends up from each start, whatever it says of its own success."""
        options = {"maxiter": 200}
        ends = [
            self.fit(disp="off", starting_values=start, show_warning=False, options=options).params
            for start in map(self._stationary, self._regression.starts)
        ]
        return np.array(ends, dtype=np.float64)

    def _stationary(self, start: Floats) -> Floats:
        """arch refuses a start outside the constraints, and a price level's root may just be."""
        ar = positions(self._model.terms, "ar")
        if self._model.ma:
            start[ar] = with_roots_within(start[None, ar], 0.999)[0]
        return start

    @cached_property
    def num_params(self) -> int:
        return len(self._regression.columns) + self._model.ma

    def parameter_names(self) -> list[str]:
        return list(self._model.terms[: self.num_params])

    def starting_values(self) -> Any:
        return self._start

    def resids(self, params: Any, y: Any = None, regressors: Any = None) -> Any:
        slopes, ma = np.split(params, [len(self._regression.columns)])
        errors = self._regression.target - slopes @ self._regression.columns
        shocks = recurse(errors[None], -ma[None], len(errors))[0]
        # A trial step past invertibility overflows; the optimiser needs a number to back off from.
        return np.fmax(np.fmin(shocks, 1e50), -1e50)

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
        return np.reshape(rows, (len(rows), self.num_params)), np.full(len(rows), -LARGEST_PARTIAL)

    def _adjust_sample(self, first_obs: Any, last_obs: Any) -> None:
        """The regression has already held back its lags, so the sample is always all of it."""

    def _scale_changed(self) -> None:
        """Never called, since rescaling is off."""

    def _not_offered(self, *args: Any, **options: Any) -> Any:
        raise NotImplementedError

    # arch maximises numerically when the closed forms decline. Forecasts are projection's job.
    _fit_no_arch_normal_errors = _fit_no_arch_normal_errors_params = _not_offered
    simulate = forecast = _not_offered
