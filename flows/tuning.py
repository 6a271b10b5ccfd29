"""How a process that computes batches uses memory and threads. Set before the libraries load."""

import ctypes
import gc
import importlib
import os
import sys
from contextlib import suppress
from types import ModuleType

_ENVIRONMENT = {
    # Batches fill the cores already, and BLAS's idle threads spin.
    "OPENBLAS_NUM_THREADS": "1",
    # polars' allocator hands large buffers back to the kernel at once, and keeps the rest apart
    # by thread. Each batch would then fault in, page by page, what the last one had just freed.
    "_RJEM_MALLOC_CONF": "narenas:1,oversize_threshold:0,dirty_decay_ms:10000",
}
# The same for numpy's buffers: glibc's M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD and
# M_ARENA_MAX. Dask starts its workers with the first so low that every array is mapped anew.
_MALLOC_OPTIONS = {-1: 256 << 20, -2: 64 << 20, -3: 32 << 20, -8: 1}
_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # numba and Prefect go on importing well into a run


def tuned_import(name: str) -> ModuleType:
    """Import a flow's module, or what a worker runs. The user's own variables stand."""
    if name in sys.modules:
        return importlib.import_module(name)  # which waits, if another thread is still at it
    os.environ.update(_ENVIRONMENT | os.environ)
    with suppress(AttributeError):  # macOS has no such function
        for option, size in _MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, size)
    # Imports make millions of objects and no garbage; searching them is slow, at exit too.
    gc.disable()
    try:
        return importlib.import_module(name)
    finally:
        gc.freeze()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        gc.enable()
