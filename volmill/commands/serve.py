"""volmill serve."""

import signal
import subprocess
from argparse import Namespace
from contextlib import suppress

from schemas.errors import RunFailedError
from schemas.settings.project import Project
from volmill.server import process, state
from warehouse.layout import check_format

_SECONDS_TO_STOP = 45  # Prefect gives a run 30 to cancel itself


def main(args: Namespace, project: Project) -> int:
    """Keep the server running until Ctrl-C or SIGTERM."""
    check_format(project.data_path)
    with state.claimed(project), process.listen(args.port) as listener:
        server = state.Server(process.address_of(listener), state.ensure_password(project))
        settings = server.client_settings() | _settings(project, args.verbose)
        child = process.start("lasting", listener, server.password, project.folder, settings)
        try:
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            with state.announced(project, server.address):
                status = child.wait()
        except KeyboardInterrupt:
            child.terminate()
            with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
                child.wait(_SECONDS_TO_STOP)
            return 0
        finally:
            process.kill(child)
    if status < 0:
        raise RunFailedError(f"The server was ended by signal {-status}. Start it again.")
    return status


def _settings(project: Project, verbose: bool) -> dict[str, str]:
    home = state.home(project)
    database = home.relative_to(project.folder) / "prefect.db"  # a URL cannot spell every folder
    return {
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{database}",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),  # the install may be read-only
        "PREFECT_SERVER_UI_API_URL": "/api",  # the same origin, also through a tunnel
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "DEBUG" if verbose else "WARNING",
    }
