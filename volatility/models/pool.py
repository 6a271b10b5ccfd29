"""One pool of processes for every thread's arch fits, since arch holds the GIL."""

import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import Executor
from functools import cache, partial
from pathlib import Path

import numpy as np
from threadpoolctl import ThreadpoolController

from schemas.settings.model import Model
from volatility.arrays import Floats
from volatility.models.general import Regression

_HANDFUL = 8  # fits that take less time than starting the workers
_IDLE_SECONDS = 60
# A worker inherits a search path on which a user's own schemas/ may come before ours. This is
# text because a function of ours could not be unpickled until it had run.
_START_WORKER = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
from {__name__} import follow
follow(parent)
"""
_starting = threading.Lock()
_fitting = threading.Lock()  # arch changes the process's warning filters as it fits


def search_all(model: Model, regressions: list[Regression]) -> Floats:
    """Window x start x term: where arch's optimiser ends. Where it runs makes no difference."""
    executor = _executor() if len(regressions) > _HANDFUL else None
    return np.array(list((executor.map if executor else map)(partial(_search, model), regressions)))


def _search(model: Model, regression: Regression) -> Floats:
    with _fitting:
        from volatility.models.arch_model import JointModel

        # Threads in BLAS would change the optimiser's rounding, and at this size only slow it.
        with _blas().limit(limits=1), np.errstate(all="ignore"):
            return JointModel(model, regression).search()


@cache
def _blas() -> ThreadpoolController:
    """Finds the libraries that are loaded by now, so it must follow the import of arch."""
    return ThreadpoolController().select(user_api="blas")


def _executor() -> Executor | None:
    from joblib import cpu_count
    from joblib.externals.loky import get_reusable_executor

    # A daemonic process, such as a Dask worker, may not have children.
    if multiprocessing.current_process().daemon or cpu_count() == 1:
        return None
    with _starting:
        executor: Executor = get_reusable_executor(
            max_workers=cpu_count(),
            timeout=_IDLE_SECONDS,
            initializer=exec,
            initargs=(_START_WORKER, {"parent": os.getpid()}),
            env={"PYTHONSAFEPATH": "1"},  # nor may the current folder shadow anything
        )
    return executor


def follow(parent: int) -> None:
    """Make this worker leave Ctrl-C to its parent, and end when the parent does."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
