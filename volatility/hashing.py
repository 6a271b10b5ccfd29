"""Hashes of prices that stay the same on every machine and in every release."""

import hashlib

import numpy as np
from numpy.typing import NDArray

from volatility.arrays import Days, Floats, Ints
from volatility.compilation import compiled

Hashes = NDArray[np.uint64]


def hash_text(text: str) -> np.uint64:
    """64 bits of BLAKE2."""
    return np.uint64(int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()))


@compiled()
def sum_hashes(values: Floats, units: Floats, days: Days, edges: Ints, salt: np.uint64) -> Hashes:
    """For each stretch between edges, the sum of a hash of each date and its `values / units`.

    A missing value adds nothing. Single precision hides the rounding that re-basing leaves. The
    mixing is SplitMix64's.
    """
    sums = np.zeros(len(edges) - 1, np.uint64)
    for stretch in range(len(sums)):
        total = np.uint64(0)
        for row in range(np.uint64(edges[stretch]), np.uint64(edges[stretch + 1])):
            ratio = np.float32(values[row] / (units[row] if units[row] > 0 else 1.0))
            bits = np.uint64(np.float32(ratio).view(np.uint32))
            mixed = (bits | np.uint64(np.uint32(days[row])) << np.uint64(32)) + salt
            mixed = (mixed ^ mixed >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
            mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
            total += mixed ^ mixed >> np.uint64(31) if ratio == ratio else np.uint64(0)
        sums[stretch] = total
    return sums
