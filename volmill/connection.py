"""Which Prefect server a command's flow reports to."""

import atexit
import functools
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from schemas.errors import RunFailedError, VolmillError
from schemas.settings.project import Project
from schemas.settings.secrets import masked
from volmill.prefect_setup import LOOPBACK
from volmill.server import process, state, temporary

_SECONDS_TO_ANSWER = 60  # a server that is just starting may be migrating its database


def prepare_connection(project: Project) -> Callable[[], AbstractContextManager[None]]:
    """Call this before importing Prefect, and enter the result around the flow.

    The order is PREFECT_API_URL, the project's `volmill serve`, Prefect's own settings files, and
    a temporary server. That one starts now, to be ready when the imports are done.
    """
    if os.environ.get("PREFECT_API_URL"):
        return _configured
    if server := state.running_server(project):
        os.environ.update(server.client_settings())
        return functools.partial(_served, project, server)
    _start_temporary()
    return _configured_or_temporary


@functools.cache
def _start_temporary() -> tuple[state.Server, subprocess.Popen[bytes]]:
    settings = {
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": "sqlite+aiosqlite:///:memory:",
        "PREFECT_PROFILES_PATH": os.devnull,
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
        "PYTHONWARNINGS": "ignore",
    }
    with process.listen(0) as listener:
        server = state.Server(process.address_of(listener), state.new_password())
        child = process.start("temporary", listener, server.password, Path("/"), settings)
    atexit.register(process.kill, child)
    return server, child


def _served(project: Project, server: state.Server) -> AbstractContextManager[None]:
    _only_while(lambda: state.running_server(project) == server, server)
    return _configured()


def _only_while(is_running: Callable[[], bool], server: state.Server) -> None:
    """Refuse connections to our server's port once it has gone: any program may have the port then.

    Prefect's several clients would go on sending the password there, and have no common switch.
    """
    import httpx

    target = (LOOPBACK, httpx.URL(server.address).port)

    def check(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "socket.connect" and arguments[1] == target and not is_running():
            raise httpx.NetworkError("The server has gone.")  # one that Prefect does not retry

    sys.addaudithook(check)


@contextmanager
def _configured_or_temporary() -> Iterator[None]:
    from prefect import settings

    server, child = _start_temporary()
    if settings.get_current_settings().api.url:
        child.kill()
        with _configured():
            yield
        return
    temporary.discard_events()
    _only_while(lambda: child.poll() is None, server)
    chosen = server.client_settings() | {"PREFECT_LOGGING_TO_API_ENABLED": "false"}
    updates = {getattr(settings, name): value for name, value in chosen.items()}
    with settings.temporary_settings(updates), _watching("Prefect's temporary server"):
        yield


@contextmanager
def _configured() -> Iterator[None]:
    from prefect.settings import get_current_settings

    name = f"The Prefect server at {masked(str(get_current_settings().api.url))}"
    if problem := _problem_with_server():
        raise VolmillError(f"{name} {problem} Nothing was run.")
    with _watching(name):
        yield


@contextmanager
def _watching(name: str) -> Iterator[None]:
    import httpx

    try:
        yield
    except httpx.HTTPError as error:  # a source's own are VolmillErrors by now
        raise RunFailedError(
            f"{name} was lost during the run ({type(error).__name__}). "
            "No result was lost; the same command will carry on from here."
        ) from None


def _problem_with_server() -> str | None:
    import httpx
    from prefect.client.orchestration import get_client
    from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings

    advice = "Start it, or unset PREFECT_API_URL, in the environment or Prefect's profile."
    options = {"timeout": httpx.Timeout(_SECONDS_TO_ANSWER, connect=10)}
    try:
        with (
            temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 0}),
            get_client(options, sync_client=True) as client,
        ):
            client.read_flows(limit=1)
    except httpx.HTTPStatusError as error:
        if error.response.status_code in (401, 403):
            return "refused the password. Set PREFECT_API_AUTH_STRING or PREFECT_API_KEY."
        return f"answered {error.response.status_code}. A server's URL ends in /api."
    except (httpx.TransportError, httpx.InvalidURL) as error:
        return f"cannot be reached ({str(error) or type(error).__name__}). {advice}"
    except (ValueError, TypeError):
        return "does not answer as Prefect does. A server's URL ends in /api."
    return None
