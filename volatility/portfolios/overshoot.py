"""A correction for the errors in the symbols' volatilities, which do not cancel in a book.

A forecast that is too high gives its symbol a large weight in the book, and then a small shock.
Scenarios pair today's weights with other days' shocks, which loses that link and overstates risk.
"""

import numpy as np

from volatility.arrays import Floats

_PAIRINGS = (
    8  # other sessions for each; every shock is in each pairing, so a few give a steady mean
)


def overshoot_factor(shocks: Floats, exposures: Floats) -> float:
    """The book's mean absolute residual, over that with each session's weights on other shocks.

    Both are symbol x session, and an exposure is today's value times that session's volatility.
    The factor is 1 for one symbol, and on average wherever the volatilities are right.
    """
    sizes = np.sqrt(np.einsum("ij,ij->j", exposures, exposures))
    weights = exposures / np.where(sizes > 0, sizes, 1)
    own, *others = (
        np.abs(np.einsum("ij,ij->j", weights, np.roll(shocks, shift, axis=1))).sum()
        for shift in np.arange(_PAIRINGS + 1) * len(sizes) // (_PAIRINGS + 1)
    )
    return float(own / np.mean(others)) if any(others) else 1.0
