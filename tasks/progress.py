"""Progress, for the terminal and the Prefect UI alike."""

import logging

from prefect.logging import get_run_logger

from reports.text.formatting import printable_lines
from warehouse.lock import WAITING

TERMINAL = logging.getLogger("volmill.progress")  # the command line gives it a handler
TERMINAL.propagate = False


def say(message: str) -> None:
    """Tell whoever is watching the run."""
    text = printable_lines(message)
    TERMINAL.info(text)
    get_run_logger().info(text)


def warn(message: str) -> None:
    """The same, for what even a quiet run must show."""
    text = printable_lines(message)
    TERMINAL.warning(text)
    get_run_logger().warning(text)


def say_compiling() -> None:
    """Explain a slow first run."""
    say("Compiling for this machine; only the first run pays for this.")


def say_waiting() -> None:
    """Explain a pause at the lock."""
    say(WAITING)
