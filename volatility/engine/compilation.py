"""How the engine's functions are compiled and cached.

Nothing compiled here allocates: results and scratch space come from the caller or the stack, so
numba's reference counting is switched off.
"""

import hashlib
from collections.abc import Callable
from importlib.resources import files
from typing import Any, TypeVar, cast

from numba import typeof

from volatility.compilation import compiled

_Function = TypeVar("_Function", bound=Callable[..., Any])

# A compile-time flag. None and True differ in type, so numba builds one variant for each, on
# first use, and the branches on `flag is None` cost nothing at run time.
Switch = bool | None

_PRIVATE = {"cache": False, "_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_SOURCES = sorted(
    source.read_bytes() for source in files(__package__).iterdir() if source.name.endswith(".py")
)
_DIGEST = hashlib.sha256(b"".join(_SOURCES)).hexdigest()[:12]


def inner(function: _Function) -> _Function:
    """Compile a function that only compiled code calls. It is cached as part of its callers."""
    return compiled(**_PRIVATE)(function)


def inlined(function: _Function) -> _Function:
    """As `inner`, but merged into each caller, which drops whatever that caller does not use."""
    return compiled(**_PRIVATE, forceinline=True)(function)


def entry(function: _Function) -> _Function:
    """Compile a function that Python calls, cached under a digest of the whole package.

    numba watches only the function's own file, and would keep stale code from the others.
    """
    function.__qualname__ += f"_{_DIGEST}"
    return compiled(_nrt=False, no_cfunc_wrapper=True)(function)


def is_cached(function: Callable[..., Any], *arguments: Any) -> bool:
    """Whether an entry has machine code, in memory or on disk, for arguments like these."""
    dispatcher = cast(Any, function)
    signature = tuple(typeof(argument) for argument in arguments)
    cache = dispatcher._cache  # numba has no public way to ask without compiling
    key = cache._index_key(signature, dispatcher.targetctx.codegen())
    return signature in dispatcher.overloads or key in cache._cache_file._load_index()
