"""Prefect's settings for a command. They must be in the environment before it is imported."""

import os

from schemas.project import Project


def configure_prefect(project: Project, verbose: bool) -> None:
    """Turn telemetry off, and keep Prefect's own logs off the terminal unless asked for."""
    os.environ["DO_NOT_TRACK"] = "1"
    os.environ["PREFECT_SERVER_ANALYTICS_ENABLED"] = "false"
    os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_ENABLED", "true")
    if not verbose:
        os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
