"""The problems that each address has been told of, so that none is reported twice."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from warehouse.layout import write_whole


def read(data: Path, address: str) -> set[str]:
    """The keys of those that were still open after the last night."""
    with suppress(OSError, ValueError):
        return set(json.loads(_path(data, address).read_bytes()))
    return set()


def write(data: Path, address: str, keys: Iterable[str]) -> None:
    """Replace them. On a full disk, they are reported again."""
    with suppress(OSError):
        _path(data, address).parent.mkdir(exist_ok=True)
        write_whole(_path(data, address), json.dumps(sorted(keys)))


def _path(data: Path, address: str) -> Path:
    return data / "reported" / f"{hashlib.sha256(address.encode()).hexdigest()[:16]}.json"
