"""One writer at a time. The kernel releases an flock when its holder dies, however it dies."""

import fcntl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

WAITING = "Another run has the warehouse; waiting for it."


@contextmanager
def write_lock(data: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    """Hold the warehouse, calling `on_wait` if another run has it.

    flock keeps no queue, so a backfill could retake the lock between its pieces for ever. A waiter
    therefore holds a turnstile, which the backfill must pass on its way back.
    """
    with (data / "write.lock").open("a") as lock:
        with (data / "turnstile.lock").open("a") as turnstile:
            _acquire(turnstile, on_wait)
            _acquire(lock, on_wait)
        yield


def _acquire(file: IO[str], on_wait: Callable[[], None]) -> None:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        on_wait()
        fcntl.flock(file, fcntl.LOCK_EX)
