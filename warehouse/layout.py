"""Where things live under data/, and the version of that format."""

import json
from pathlib import Path
from typing import Any

from schemas.errors import VolmillError

FORMAT_VERSION = 1

FORMAT_FILE = "format.json"
PRICE_STORE = "prices.duckdb"
JOURNAL = "unpublished_runs"
STAGING = "staging"
CURRENT = "results/current"
SNAPSHOTS = "results/snapshots"

# Inside a snapshot.
MANIFEST = "manifest.json"
VIEWS = "results.duckdb"
PRIVATE_PREFIX = "_"


def check_format(data: Path) -> None:
    """Refuse a warehouse that a newer volmill wrote, before anything in it is read or changed."""
    if not (data / FORMAT_FILE).exists():
        return
    found = read_json(data / FORMAT_FILE)["format"]
    if found > FORMAT_VERSION:
        raise VolmillError(
            f"{data} is in format {found}, written by a newer volmill; this one reads format "
            f"{FORMAT_VERSION}. Upgrade volmill. Nothing was changed."
        )


def current_snapshot(data: Path) -> Path | None:
    """The newest snapshot's own folder, which no later run changes; None before the first."""
    check_format(data)
    folder = (data / CURRENT).resolve()
    return folder if (folder / MANIFEST).exists() else None


def read_json(path: Path) -> dict[str, Any]:
    """One of the warehouse's small JSON files."""
    content: dict[str, Any] = json.loads(path.read_bytes())
    return content
