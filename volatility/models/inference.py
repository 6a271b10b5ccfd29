"""Standard errors and Nyblom's statistics. At a bound, those of the model with it imposed."""

import numpy as np
from numpy.linalg import inv, pinv
from scipy.linalg import null_space

from volatility.arrays import Floats
from volatility.models.polish import Point

_NEGLIGIBLE = 1e-10


def infer(point: Point, touched: Floats, jacobian: Floats) -> tuple[Floats, Floats, Floats]:
    """Plain and robust errors, in the Jacobian's units; Nyblom's statistics, the joint one last."""
    # A term can drop out of the likelihood, as APARCH's gamma does when alpha is 0.
    held = np.vstack((touched, np.eye(len(point.values))[~point.scores.any(axis=0)]))
    free = null_space(held)
    directions = point.units[:, None] * free
    scores, to_terms = point.scores @ directions, jacobian @ directions
    influence = to_terms @ pinv(directions.T @ point.information @ directions, hermitian=True)
    plain = np.sum(influence * to_terms, axis=1)
    robust = np.sum((scores @ influence.T) ** 2, axis=0)
    varies = (np.linalg.norm(free, axis=1) > _NEGLIGIBLE) & (plain > 0)
    plain, robust = np.sqrt(np.where(varies, [plain, robust], np.nan))

    term_scores, sums = point.scores @ inv(jacobian), np.cumsum(scores, axis=0)
    each = np.mean(np.cumsum(term_scores, axis=0) ** 2, axis=0) / np.sum(term_scores**2, axis=0)
    joint = np.sum(pinv(scores.T @ scores, hermitian=True) * (sums.T @ sums)) / len(sums)
    # A score that a bound holds away from zero drifts whether or not its term is stable.
    return plain, robust, np.append(np.where(held.any(axis=0), np.nan, each), joint)
