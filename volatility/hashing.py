"""Hashes of prices that stay the same on every machine and in every release."""

import hashlib

import numpy as np
from numpy.typing import NDArray

from volatility.arrays import Days, Floats
from volatility.compilation import compiled

Hashes = NDArray[np.uint64]


def hash_text(text: str) -> np.uint64:
    """64 bits of BLAKE2."""
    return np.uint64(int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()))


@compiled()
def add_hashes(values: Floats, units: Floats, days: Days, salt: np.uint64, sums: Hashes) -> None:
    """Add to each row a hash of its date and `values / units`, unless the value is missing.

    Single precision hides the rounding that re-basing leaves. The mixing is SplitMix64's.
    """
    for row in range(len(values)):
        ratio = np.float32(values[row] / (units[row] if units[row] > 0 else 1.0))
        bits = np.uint64(np.float32(ratio).view(np.uint32))
        mixed = (bits | np.uint64(np.uint32(days[row])) << np.uint64(32)) + salt
        mixed = (mixed ^ mixed >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        sums[row] += mixed ^ mixed >> np.uint64(31) if ratio == ratio else np.uint64(0)
