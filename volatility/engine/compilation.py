"""How the engine's functions are compiled.

Nothing compiled here allocates: results and scratch space come from the caller or the stack, so
numba's reference counting is switched off.
"""

from volatility.compilation import compiled

# A compile-time flag. None and True differ in type, so numba builds one variant for each, on
# first use, and the branches on `flag is None` cost nothing at run time.
Switch = bool | None

_BARE = {"_nrt": False, "no_cfunc_wrapper": True}

# For a function that Python calls.
entry = compiled(**_BARE)
# For one that only compiled code calls. It is cached as part of its callers.
inner = compiled(cache=False, no_cpython_wrapper=True, **_BARE)
# As `inner`, but merged into each caller, which drops whatever that caller does not use.
inlined = compiled(cache=False, no_cpython_wrapper=True, forceinline=True, **_BARE)
# Merged before it is typed. Each level of calls compiles all below it again, and this saves one.
merged = compiled(cache=False, inline="always")
