"""Notice that kernels are being compiled, which is what makes a first run slow."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import copy_context
from functools import partial
from typing import Any

from numba.core import event


def on_first_compile(call: Callable[[], None]) -> AbstractContextManager[Any]:
    """Within this context, call once if a kernel is not found in the cache on disk.

    The call sees the caller's context variables, such as the flow run, whichever thread compiles.
    """
    listener = _Listener(partial(copy_context().run, call))
    watching: AbstractContextManager[Any] = event.install_listener("numba:compile", listener)
    return watching


class _Listener(event.Listener):
    def __init__(self, call: Callable[[], None]) -> None:
        self.call: Callable[[], None] | None = call

    def on_start(self, compiling: Any) -> None:  # numba compiles under a lock of its own
        # A function with no cache is compiled by every run, and quickly.
        if self.call and compiling.data["dispatcher"].stats.cache_path:
            call, self.call = self.call, None
            call()

    def on_end(self, compiling: Any) -> None:
        pass
