"""Past sessions as joint scenarios, with their gaps filled."""

from functools import cache

import numpy as np
from scipy.special import stdtrit

from volatility.arrays import Floats, Ints
from volatility.compilation import compiled

FEWEST_SHARED = 60  # sessions, to tell how a symbol moves with the others
_LIKE_AGE = 0.9  # symbols with this share of another's sessions are filled together with it


def fill_gaps(shocks: Floats, exposures: Floats) -> None:
    """Replace each NaN of symbol x scenario, in place, starting with the fullest symbols.

    A missing shock is the symbol's own from a session of the same rank in the P&L of the book so
    far. That keeps its tails, and how it moves with the rest; a zero would lose both.
    """
    missing = np.isnan(shocks)
    if not missing.any():
        return
    size = shocks.shape[1]
    counts = size - missing.sum(axis=1)
    np.copyto(shocks, 0.0, where=missing)
    left, pnl = np.argsort(-counts, kind="stable"), None
    while len(left):
        group, left = np.split(left, [np.sum(counts[left] >= _LIKE_AGE * counts[left[0]])])
        weights = np.zeros(len(shocks))
        weights[group] = exposures[group]
        ranked = np.argsort(weights @ shocks if pnl is None else pnl, kind="stable")
        gapped = group[counts[group] < size]
        _fill_by_rank(shocks, missing, gapped[counts[gapped] >= FEWEST_SHARED], ranked)
        # Too little is known of these, so they lose most when the rest does.
        for symbol in gapped[counts[gapped] < FEWEST_SHARED]:
            shocks[symbol, ranked] = np.copysign(1, exposures[symbol]) * _typical(size)
        pnl = weights @ shocks + (0 if pnl is None else pnl)


@cache
def _typical(size: int) -> Floats:
    """Ascending quantiles of a typical stock's shock: a t(4) at unit variance."""
    quantiles: Floats = stdtrit(4, np.arange(1, size + 1) / (size + 1)) * np.sqrt(0.5)
    return quantiles


@compiled()
def _fill_by_rank(shocks: Floats, missing: np.ndarray, symbols: Ints, ranked: Ints) -> None:
    seen = np.empty(len(ranked))
    for symbol in symbols:
        row, gaps, count = shocks[symbol], missing[symbol], 0
        for scenario in ranked:
            if not gaps[scenario]:
                seen[count] = row[scenario]
                count += 1
        for rank, scenario in enumerate(ranked):
            if gaps[scenario]:
                row[scenario] = seen[int((rank + 0.5) * count / len(ranked))]
