"""The report's files on disk, among which a user may keep their own."""

import hashlib
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from uuid import uuid4

from schemas.errors import VolmillError

FRONT_PAGE = "index.html"
PAGES = "symbols"

_PLAIN = re.compile(r"(?!(CON|PRN|AUX|NUL|COM\d|LPT\d)$)[A-Z0-9]{1,32}")  # devices on Windows


def page_of(symbol: str) -> str:
    """A symbol's file, which no other symbol shares even where case is ignored."""
    if _PLAIN.fullmatch(symbol):
        return f"{PAGES}/{symbol}.html"
    words = "_".join(re.findall(r"[A-Za-z0-9]+", symbol))[:32] or "symbol"
    return f"{PAGES}/{words}-{hashlib.sha256(symbol.encode()).hexdigest()[:10]}.html"


def write_files(folder: Path, names: Collection[str], files: Iterable[tuple[str, str]]) -> None:
    """Write the files, whose `names` are known first, and remove an earlier report's pages."""
    for name in names:
        _refuse_obstacles(folder, name)
    for name, text in files:
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{uuid4().hex}")  # the folder may be served meanwhile
        try:
            partial.write_bytes(_stamp(name) + text.encode())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    for path in (folder / PAGES).glob("*.html"):
        name = f"{PAGES}/{path.name}"
        if name not in names and _is_ours(folder, name):
            path.unlink()


def _refuse_obstacles(folder: Path, name: str) -> None:
    path = folder / name
    found = [parent for parent in path.parents if parent.exists() and not parent.is_dir()]
    if path.is_symlink() or (path.exists() and not _is_ours(folder, name)):
        found.append(path)
    if found:
        raise VolmillError(
            f"{found[0]} is in the report's way, and volmill did not write it. "
            "Move it, or name another folder with --out. Nothing was written."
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
