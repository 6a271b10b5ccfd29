"""Which files a path, folder or glob stands for."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

from schemas.errors import VolmillError
from sources.files.layout.column_names import is_price

PRICE_SUFFIXES = frozenset(
    {".csv", ".tsv", ".txt", ".gz", ".zip", ".parquet", ".pq", ".xlsx", ".xlsm", ".xls", ".ods"}
)
_OWN_OUTPUT = ("data/results", "data/staging", "report", "decisions.csv")
_PAPERWORK = frozenset({"readme", "license", "licence", "changelog", "requirements"})


def is_price_file(name: str) -> bool:
    """Whether a file of this name is worth opening when nobody asked for it by name."""
    stem, dot, suffix = name.lower().rpartition(".")
    hidden = name.startswith((".", "~$"))
    return dot + suffix in PRICE_SUFFIXES and not hidden and stem not in _PAPERWORK


def find_files(pattern: str, base: Path) -> list[Path]:
    """The price files that a file name, a folder or a glob stands for, sorted."""
    base = base.resolve()
    named = Path(os.path.normpath(base / Path(pattern).expanduser()))
    if named.is_file():
        return [named]
    if named.is_dir():
        matches = [named]
    else:
        # Unlike Path.glob, this takes absolute patterns and leaves out hidden folders.
        found = glob.glob(str(Path(pattern).expanduser()), root_dir=base, recursive=True)  # noqa: PTH207
        matches = [Path(os.path.normpath(base / match)) for match in found]
    # A pattern that spells out data/ or report/ means the user's own files there.
    own = [base / name for name in ("data", *_OWN_OUTPUT)]
    skipped = tuple(f"{path}{os.sep}" for path in own if not named.is_relative_to(path))
    files = {
        file
        for match in matches
        for file in _files_under(match)
        if not f"{file}{os.sep}".startswith(skipped)
        and (is_price_file(file.name) or _is_json_of_prices(file, pattern))
    }
    if not files:
        raise VolmillError(
            f"{pattern}: no price file is there (looked in {base}). Name a file, a folder or a "
            f"glob; folders are searched for {', '.join(sorted(PRICE_SUFFIXES))}."
        )
    return sorted(files, key=str)


def _is_json_of_prices(file: Path, pattern: str) -> bool:
    """JSON beside price files is mostly metadata: it counts if asked for, or if it lists prices."""
    if file.suffix.lower() != ".json" or file.name.startswith("."):
        return False
    if pattern.lower().endswith(".json"):
        return True
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as text:
            first_row = re.match(r"\s*\[\s*\{[^{}]*", text.read(4096))
    except OSError:
        return True  # the reader says why
    return bool(first_row and any(map(is_price, re.findall(r'"([^"]*)"\s*:', first_row[0]))))


def _files_under(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
        return
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = [name for name in subfolders if not name.startswith((".", "__MACOSX"))]
        # A pipe would hang the reader; a broken link stays, and gets a message.
        yield from (file for name in names if not (file := Path(folder, name)).is_fifo())
