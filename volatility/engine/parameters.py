"""The first-order models' coordinates, for returns standardised to a mean square of 1.

ALPHA weighs a squared positive shock and ALPHA_PLUS_GAMMA a negative one; in a symmetric model
ALPHA weighs both. TAIL is 1 / shape, in which the likelihood is much nearer to a quadratic.
"""

import numpy as np

from volatility.arrays import Floats
from volatility.engine.newton import ON_BOUND

MU, OMEGA, BETA, ALPHA, ALPHA_PLUS_GAMMA, TAIL = range(6)
SIZE = 6

# The floor of omega and the range of the shape are arch's.
LEAST_OMEGA = 1e-8
STUDENT_TAILS = (1 / 500, 1 / 2.05)
FIRST_TAIL = 1 / 6


def bounds_of(constant: bool, asymmetric: bool, student: bool) -> Floats:
    """One variant's bounds, as newton.py lays them out."""
    columns = [
        (-np.inf, np.inf, 0, 0) if constant else (0, 0, 0, 0),
        (LEAST_OMEGA, np.inf, 0, 0),
        (0, np.inf, 1, 0),
        (0, np.inf, 0.5 if asymmetric else 1, 1),
        (0, np.inf, 0.5, 1) if asymmetric else (0, 0, 0, 0),
        (*STUDENT_TAILS, 0, 0) if student else (FIRST_TAIL, FIRST_TAIL, 0, 0),
    ]
    return np.array(columns).T.copy()


def round_persistence(points: Floats, shares: Floats) -> None:
    """Round window x coordinate, so that an integrated fit's terms sum to exactly 1."""
    parts, weights = points[:, shares > 0], shares[shares > 0]
    if parts.size:
        integrated = (parts * weights).sum(axis=1) > 1 - ON_BOUND
        parts = (parts + 4) - 4  # multiples of 2^-50, which add up without rounding
        missing = np.where(integrated, 1 - (parts * weights).sum(axis=1), 0)
        largest = parts.argmax(axis=1)
        parts[np.arange(len(parts)), largest] += missing / weights[largest]
        points[:, shares > 0] = parts
