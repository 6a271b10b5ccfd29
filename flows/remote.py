"""What a Dask worker is asked to do. The scheduler imports this too, so it is kept light."""

import pickle
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from flows.tuning import tuned_import

_BEHIND_THE_NUMBERS = ("volmill", "arch", "numba", "numpy", "polars", "scipy")


def versions() -> dict[str, str]:
    """This machine's versions of the packages that decide the results."""
    return {name: version(name) for name in _BEHIND_THE_NUMBERS}


def check_versions(expected: Mapping[str, str]) -> None:
    """Refuse to compute with other code than the run records."""
    for name, own in versions().items():
        if own != expected[name]:
            raise ImportError(f"a worker has {name} {own}, not {expected[name]}")


def compute(pickled: bytes, expected: Mapping[str, str]) -> Any:
    """Compute a batch from its pickled inputs. Workers come and go, so each is checked."""
    check_versions(expected)
    return tuned_import("volatility.batches.compute").compute_batch(pickle.loads(pickled))
