"""What `serve` keeps in a project, and how other commands find it there."""

import fcntl
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from schemas.errors import VolmillError
from schemas.settings.project import Project


@dataclass(frozen=True)
class Server:
    """Where a server is, and what it asks for."""

    address: str
    password: str = field(repr=False)

    def client_settings(self) -> dict[str, str]:
        """Prefect's settings for a client of this server."""
        return {
            "PREFECT_API_URL": f"{self.address}/api",
            "PREFECT_API_AUTH_STRING": self.password,
            "PREFECT_CLIENT_MAX_RETRIES": "3",  # with the usual 5, a lost server costs minutes
        }


def home(project: Project) -> Path:
    """The folder of Prefect's database and the password."""
    return project.data_path / "prefect"


def password_path(project: Project) -> Path:
    """The file that holds the password."""
    return home(project) / "password"


def new_password() -> str:
    """A password in the user:secret form of HTTP's basic authentication."""
    return f"volmill:{secrets.token_urlsafe(24)}"


@contextmanager
def claimed(project: Project) -> Iterator[None]:
    """Be the project's only server."""
    home(project).mkdir(parents=True, exist_ok=True)
    home(project).chmod(0o700)
    with (home(project) / "serve.lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            where = f", at {other.address}" if (other := running_server(project)) else ""
            raise VolmillError(f"`volmill serve` is running here already{where}.") from None
        yield


def ensure_password(project: Project) -> str:
    """The project's password, made now if there is none."""
    path = password_path(project)
    path.touch(0o600)
    path.chmod(0o600)  # a restored copy may have lost its mode
    if not _read_password(project):
        path.write_text(f"{new_password()}\n", encoding="utf-8")
    password = _read_password(project)
    if not (password.isascii() and password.isprintable()):
        raise VolmillError(f"{path} must be one line of ASCII. Remove it to get a new password.")
    return password


@contextmanager
def announced(project: Project, address: str) -> Iterator[None]:
    """Let other commands find the server. Enter this only while holding its port.

    The file is locked before it gets its name, and the kernel unlocks it when this process dies.
    So a locked file never names a port that some other program may have taken since.
    """
    draft, final = home(project) / "address.new", home(project) / "address"
    with draft.open("w", encoding="utf-8") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        print(address, file=file, flush=True)
        draft.replace(final)
        try:
            yield
        finally:
            final.unlink(missing_ok=True)


def running_server(project: Project) -> Server | None:
    """The project's server, if it is running and this user may know its password."""
    try:
        with (home(project) / "address").open(encoding="utf-8") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return Server(file.read().strip(), _read_password(project))
    except (FileNotFoundError, PermissionError):
        pass
    return None


def _read_password(project: Project) -> str:
    return password_path(project).read_text(encoding="utf-8", errors="replace").strip()
