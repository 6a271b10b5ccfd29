"""The border between callers' arrays and compiled code, which checks no index."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from volatility.arrays import Floats, Ints, Windows
from volatility.engine.simd import VECTOR_BYTES


def read_only(array: NDArray[Any], dtype: type) -> NDArray[Any]:
    """numba compiles anew for each layout and for read-only arrays, so hand it only one kind."""
    view: NDArray[Any] = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def plain_arrays(windows: Windows) -> tuple[Floats, Ints, Ints]:
    """The values, starts and stops, with every window known to lie within the values."""
    start, stop = read_only(windows.start, np.int64), read_only(windows.stop, np.int64)
    if start.shape != stop.shape or np.any(
        (start < 0) | (stop < start) | (stop > len(windows.values))
    ):
        raise IndexError("A window lies outside its values.")
    return read_only(windows.values, np.float64), start, stop


def aligned_zeros(length: int, dtype: type[np.floating[Any]]) -> NDArray[Any]:
    """Scratch space that starts on a cache line, so that no vector straddles two."""
    room = np.zeros(length + VECTOR_BYTES, dtype)
    return room[-room.ctypes.data % VECTOR_BYTES // room.itemsize :][:length]
