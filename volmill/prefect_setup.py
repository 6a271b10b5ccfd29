"""Prefect's settings for a command. They must be in the environment before it is imported."""

import logging
import os
import warnings

from schemas.errors import VolmillError

LOOPBACK = "127.0.0.1"
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}


def configure_prefect(verbose: bool) -> None:
    """Turn telemetry off, and keep Prefect's own logs off the terminal unless asked for."""
    os.environ.update(NO_TELEMETRY | without_proxy())
    warnings.filterwarnings("ignore", "Failed to create the Prefect home")  # a run needs none
    log_errors_plainly()
    if not verbose:
        os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
        os.environ.setdefault("PREFECT_LOGGING_INTERNAL_LEVEL", "CRITICAL")
        logging.raiseExceptions = False  # or each log line that a server missed is a traceback


def without_proxy() -> dict[str, str]:
    """Variables that keep requests for loopback, and the password in them, away from a proxy."""
    hosts = os.environ.get("no_proxy", os.environ.get("NO_PROXY", ""))
    if hosts != "*" and LOOPBACK not in hosts.split(","):
        hosts = f"{hosts},{LOOPBACK}".lstrip(",")
    return {"no_proxy": hosts, "NO_PROXY": hosts}


def log_errors_plainly() -> None:
    """In a run's log, give tracebacks to bugs alone, and leave out the tasks' final states."""
    for name in ("prefect.flow_runs", "prefect.task_runs"):
        logging.getLogger(name).addFilter(_without_needless_traceback)
    logging.getLogger("prefect.task_runs").addFilter(_is_news)


def _is_news(record: logging.LogRecord) -> bool:
    return not record.getMessage().startswith("Finished in state")


def _without_needless_traceback(record: logging.LogRecord) -> bool:
    if record.exc_info and isinstance(error := record.exc_info[1], VolmillError):
        record.msg, record.args, record.exc_info = str(error), (), None
    return True
