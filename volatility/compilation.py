"""How kernels are compiled, and where their machine code is cached.

numba watches only a kernel's own file, yet builds in constants and functions from others. So each
module's kernels are cached in a folder named by a digest of all our source that it imports.
"""

import functools
import hashlib
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parents[1]
_IMPORT = re.compile(r"\n *(?:from ([\w.]+) )?import (\([^)]*\)|.*)")  # ruff bans relative ones
_CONFIG: Any = numba.config
_REDIRECTING = Lock()


def compiled(cache: bool = True, **options: Any) -> Callable[[Function], Function]:
    """numba.njit, cached on disk and free of the GIL, so that batches run on all cores."""

    def decorate(function: Function) -> Function:
        with _REDIRECTING:
            folder = _cache_folder(Path(function.__code__.co_filename)) if cache else None
            # numba reads this setting as it decorates, and other libraries' kernels keep theirs.
            usual, _CONFIG.CACHE_DIR = _CONFIG.CACHE_DIR, str(folder)
            jit = numba.njit(cache=bool(folder), nogil=True, error_model="numpy", **options)
            kernel = jit(function)
            _CONFIG.CACHE_DIR = usual
        return cast(Function, kernel)

    return decorate


@functools.cache
def _cache_folder(source: Path) -> Path | None:
    """The folder for this version of a module, with older ones removed; None if none is safe."""
    sources = [source]
    for known in sources:
        sources += sorted(_imports(known).difference(sources))
    for parent in _cache_parents():
        with suppress(OSError):
            if private := _private_folder(parent):
                versions = private / f"{source.stem}-{_digest(bytes(source))}"
                current = versions / _digest("".join(map(_text_of, sources)).encode())
                current.mkdir(parents=True, exist_ok=True)
                for old in set(versions.iterdir()) - {current}:
                    shutil.rmtree(old, ignore_errors=True)
                return current
    return None


@functools.cache
def _imports(source: Path) -> set[Path]:
    """The files of our own packages that a file imports."""
    modules = [
        module.replace(".", "/")
        for package, names in _IMPORT.findall(_text_of(source))
        for name in re.findall(r"[\w.]+", names)
        for module in ((package, f"{package}.{name}") if package else (name,))
        if module.partition(".")[0] in ("volatility", "schemas")
    ]
    files = (f"{_ROOT}/{module}{end}" for module in set(modules) for end in (".py", "/__init__.py"))
    return set(map(Path, filter(os.path.isfile, files)))


@functools.cache
def _text_of(source: Path) -> str:
    return "\n" + source.read_text(encoding="utf-8")


def _cache_parents() -> Iterator[Path]:
    if _CONFIG.CACHE_DIR:
        yield Path(_CONFIG.CACHE_DIR)
    yield Path(__file__).with_name("__pycache__")
    with suppress(RuntimeError):  # a user with no home
        yield Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    with suppress(FileNotFoundError):
        yield Path(tempfile.gettempdir())


def _private_folder(parent: Path) -> Path | None:
    """A folder that only this user can fill or replace, since what is cached gets executed."""
    parent.mkdir(0o755, parents=True, exist_ok=True)
    user, outer = os.geteuid(), parent.stat()
    shared = outer.st_mode & 0o022 and not outer.st_mode & stat.S_ISVTX
    if shared or outer.st_uid not in (0, user):
        return None
    folder = parent / f"volmill-{user}"
    folder.mkdir(0o700, exist_ok=True)
    own = folder.lstat()
    private = stat.S_ISDIR(own.st_mode) and own.st_uid == user and not own.st_mode & 0o077
    return folder if private and os.access(folder, os.W_OK) else None


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
