"""Standard errors and Nyblom's statistics. At a bound, those of the model with it imposed."""

import numpy as np
from scipy.linalg import null_space

from volatility.arrays import Floats
from volatility.models.polish import Point

_NEGLIGIBLE = 1e-10


class Inference:
    """At a maximum, from the limits that it touches and the Jacobian to the data's units."""

    def __init__(self, point: Point, touched: Floats, jacobian: Floats) -> None:
        # A term can drop out of the likelihood, as APARCH's gamma does when alpha is 0.
        ignored = np.eye(len(point.values))[~point.scores.any(axis=0)]
        held = np.vstack((touched, ignored))
        free = null_space(held)
        directions = point.units[:, None] * free
        self._varies = np.linalg.norm(free, axis=1) > _NEGLIGIBLE
        self._unbound = ~held.any(axis=0)
        self._information = directions.T @ point.information @ directions
        self._scores = point.scores @ directions
        self._to_terms = jacobian @ directions
        self._term_scores = point.scores @ np.linalg.inv(jacobian)

    def errors(self) -> tuple[Floats, Floats]:
        """From the Hessian, and from the sandwich."""
        influence = self._to_terms @ _inverse(self._information)
        plain = np.sum(influence * self._to_terms, axis=1)
        robust = np.sum((self._scores @ influence.T) ** 2, axis=0)
        plain, robust = np.sqrt(np.where(self._varies & (plain > 0), [plain, robust], np.nan))
        return plain, robust

    def nyblom(self) -> Floats:
        """Each term's statistic, then the joint one."""
        drift = np.mean(np.cumsum(self._term_scores, axis=0) ** 2, axis=0)
        each = drift / np.sum(self._term_scores**2, axis=0)
        sums = np.cumsum(self._scores, axis=0)
        joint = np.sum(_inverse(self._scores.T @ self._scores) * (sums.T @ sums)) / len(sums)
        # A score that a bound holds away from zero drifts whether or not its term is stable.
        return np.append(np.where(self._unbound, each, np.nan), joint)


def _inverse(matrix: Floats) -> Floats:
    return np.asarray(np.linalg.pinv(matrix, hermitian=True), dtype=np.float64)
