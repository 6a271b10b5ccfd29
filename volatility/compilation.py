"""How kernels are compiled and cached."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[_Function], _Function]:
    """numba.njit, cached on disk and free of the GIL, so that batches run on all cores."""
    defaults: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy"}
    return cast(Callable[[_Function], _Function], numba.njit(**defaults | options))
