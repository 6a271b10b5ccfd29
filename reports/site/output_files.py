"""The report's files on disk, among which a user may keep their own."""

import hashlib
import re
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from schemas.errors import VolmillError

FRONT_PAGE, SYMBOL_PAGE = "index.html", "symbol.html"

_FOLDERS = ("", "assets/", "portfolios/", "symbols/")
_PLAIN = re.compile(r"(?!(CON|PRN|AUX|NUL|COM\d|LPT\d)$)[A-Z0-9]{1,32}")  # devices on Windows
_PARTIAL = re.compile(r"\.volmill-[0-9a-f]{32}")


def data_of(symbol: str) -> str:
    """The file that the symbols' page loads."""
    return f"symbols/{_stem(symbol, symbol)}.js"


def shortcut_of(symbol: str) -> str:
    """A file that opens the symbol's page, for programs that cannot open an address."""
    return f"symbols/{_stem(symbol, symbol)}.html"


def page_of_portfolio(name: str) -> str:
    """Portfolios are mostly named in lower case, as symbols are in capitals."""
    return f"portfolios/{_stem(name, name.swapcase())}.html"


def _stem(name: str, in_capitals: str) -> str:
    """A file's name, which no other shares even where case is ignored."""
    if _PLAIN.fullmatch(in_capitals):
        return name
    words = "_".join(re.findall(r"[A-Za-z0-9]+", name))[:32] or "symbol"
    return f"{words}-{hashlib.sha256(name.encode()).hexdigest()[:10]}"


def write_files(
    folder: Path, names: Collection[str], files: Iterable[tuple[str, str]], complete: bool
) -> None:
    """Write the files, whose `names` are known first. A `complete` report removes older ones."""
    began = time.time()
    parents = {(folder / name).parent for name in names}
    _refuse_obstacles(folder, names, parents)
    for parent in parents:
        parent.mkdir(parents=True, exist_ok=True)
    for name, text in files:
        # A reader, or a kill, must never meet half a file.
        partial = (folder / name).with_name(f".volmill-{uuid4().hex}")
        try:
            partial.write_bytes(_stamp(name) + text.encode())
            partial.replace(folder / name)
        except BaseException:
            partial.unlink(missing_ok=True)
            raise
    for prefix in _FOLDERS if complete else ():
        for path in (folder / prefix).glob("*"):
            name = prefix + path.name
            # What is newer belongs to a build that runs beside this one. What cannot be read is
            # the user's.
            with suppress(FileNotFoundError, PermissionError):
                obsolete = name not in names and path.stat().st_mtime < began
                if obsolete and (_PARTIAL.fullmatch(path.name) or _is_ours(folder, name)):
                    path.unlink()


def _refuse_obstacles(folder: Path, names: Iterable[str], parents: Iterable[Path]) -> None:
    folders = {each for parent in parents for each in (parent, *parent.parents)}
    found = [path for path in folders if path.exists() and not path.is_dir()]
    for name in () if found else names:
        path = folder / name
        if path.is_symlink() or (path.exists() and not _is_ours(folder, name)):
            found.append(path)
    if found:
        raise VolmillError(
            f"{min(found)} is in the report's way, and volmill did not write it. "
            "Move it, or name another folder. Nothing was written."
        )


def _stamp(name: str) -> bytes:
    """A file's first line. It holds the file's name, so a copy under another is the user's."""
    note = f"{name}: `volmill report` replaces or removes this file."
    line = f"<!-- {note} -->\n" if name.endswith(".html") else f"/* {note} */\n"
    return line.encode(errors="replace")


def _is_ours(folder: Path, name: str) -> bool:
    if not (folder / name).is_file():
        return False
    with (folder / name).open("rb") as file:
        return file.read(len(_stamp(name))) == _stamp(name)
