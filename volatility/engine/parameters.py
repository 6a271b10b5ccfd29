"""The solver's coordinates and their bounds, for returns standardised to a mean square of 1.

ALPHA weighs a squared positive shock and ALPHA_PLUS_GAMMA a negative one; in a symmetric model
ALPHA weighs both. TAIL is 1 / shape, in which the likelihood is much nearer to a quadratic.

A face of the feasible set is a bit mask: bit i holds coordinate i where it is, and INTEGRATED
holds the persistence at 1.
"""

import numpy as np

from volatility.arrays import Floats
from volatility.engine.compilation import inlined

MU, OMEGA, BETA, ALPHA, ALPHA_PLUS_GAMMA, TAIL = range(6)
SIZE = 6
INTEGRATED = 1 << SIZE
ON_BOUND = 1e-14  # how far rounding can leave a persistence of 1 from 1

# The floor of omega and the range of the shape are arch's.
LOWER = np.array([-np.inf, 1e-8, 0.0, 0.0, 0.0, 1 / 500])
UPPER = np.array([np.inf, np.inf, np.inf, np.inf, np.inf, 1 / 2.05])


@inlined
def holds(face: int, coordinate: int) -> bool:
    """Whether the face keeps this coordinate fixed."""
    return face >> coordinate & 1 == 1


@inlined
def shares_of(unused: int, shares: Floats) -> None:
    """Set each coordinate's weight in the persistence, for a model without those in `unused`."""
    shares[BETA] = 1.0
    shares[ALPHA_PLUS_GAMMA] = 0.0 if holds(unused, ALPHA_PLUS_GAMMA) else 0.5
    shares[ALPHA] = 1 - shares[ALPHA_PLUS_GAMMA]


@inlined
def persistence(point: Floats, shares: Floats) -> float:
    """alpha1 + gamma1 / 2 + beta1, where `shares` holds each coordinate's weight in that sum."""
    reaction = shares[ALPHA] * point[ALPHA] + shares[ALPHA_PLUS_GAMMA] * point[ALPHA_PLUS_GAMMA]
    return float(reaction + shares[BETA] * point[BETA])


@inlined
def face_of(point: Floats, shares: Floats) -> int:
    """The bounds that the point lies on."""
    face = INTEGRATED if persistence(point, shares) > 1 - ON_BOUND else 0
    for i in range(SIZE):
        if point[i] <= LOWER[i] or point[i] >= UPPER[i]:
            face |= 1 << i
    return face


@inlined
def copy_point(source: Floats, target: Floats) -> None:
    """target[:] = source, without numba's costly general slice assignment."""
    for i in range(SIZE):
        target[i] = source[i]
