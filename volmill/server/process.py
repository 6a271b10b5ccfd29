"""A server's process: started on a socket that is ours already, and never left behind."""

import errno
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from schemas.errors import VolmillError
from volmill.prefect_setup import LOOPBACK, NO_TELEMETRY, without_proxy


def listen(port: int) -> socket.socket:
    """Take a port on loopback, or any free one for 0. Requests queue until the server is up."""
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else "is not open to this user"
        raise VolmillError(f"Port {port} {cause}. Choose another with --port.") from None


def address_of(listener: socket.socket) -> str:
    """The URL of the server on this socket."""
    return f"http://{LOOPBACK}:{listener.getsockname()[1]}"


def start(
    program: str, listener: socket.socket, password: str, folder: Path, settings: Mapping[str, str]
) -> subprocess.Popen[bytes]:
    """Run one of this package's programs in `folder`, as the leader of a new process group."""
    # The user's own Prefect variables are about another server, and could open this one up.
    inherited = {name: text for name, text in os.environ.items() if not name.startswith("PREFECT_")}
    ours = {
        "PYTHONSAFEPATH": "1",
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": address_of(listener),
    }
    return subprocess.Popen(
        [sys.executable, "-m", f"{__package__}.{program}", str(listener.fileno())],
        cwd=folder,
        env=inherited | NO_TELEMETRY | without_proxy() | ours | dict(settings),
        stdin=subprocess.PIPE,
        pass_fds=[listener.fileno()],
        start_new_session=True,
    )


def kill(server: subprocess.Popen[bytes]) -> None:
    """End a server at once, with all that it started."""
    with suppress(ProcessLookupError, PermissionError):  # macOS says the latter of a dead group
        os.killpg(server.pid, signal.SIGKILL)
    server.communicate()


def take_over() -> socket.socket:
    """In the server's process: the socket that it was given. It now dies when its parent does."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)  # nothing is ever written: this returns when the pipe closes
        os.killpg(os.getpid(), signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()
    listener = socket.socket(fileno=int(sys.argv[1]))
    listener.set_inheritable(False)
    return listener
