"""A snapshot's list of its files, and of what its rows were computed from."""

import hashlib
from datetime import date
from importlib.resources import files
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from warehouse.layout import FORMAT_VERSION, MANIFEST


class Part(BaseModel):
    """One Parquet file, with the bounds that let a lookup pass it by."""

    name: str
    partition: str = ""
    rows: int = 0
    symbols: list[str] = []  # the first and the last
    members: list[str] | None = None  # all symbols, where that spares reading the file every night
    dates: tuple[date, date] | None = None  # the first and the last as_of

    def may_hold(self, symbols: tuple[str, str] | None, since: date, until: date) -> bool:
        """Whether rows within these bounds could be in the file."""
        if self.dates and (self.dates[1] < since or until < self.dates[0]):
            return False
        if self.symbols and symbols:
            return self.symbols[0] <= symbols[1] and symbols[0] <= self.symbols[-1]
        return True


class Manifest(BaseModel):
    """Committed with the tables, so it never disagrees with them."""

    format: int = 1
    declarations: str = ""  # the digest of those that the files conform to
    sequence: int = 0
    price_version: int = 0  # the price store's version that the tables reflect
    tonight: date | None = None  # the date by which `latest` judges freshness
    models: dict[str, dict[str, Any]] = {}  # the settings behind each name that has rows
    parts: dict[str, list[Part]] = {}

    @classmethod
    def of(cls, snapshot: Path | None) -> Self:
        """A snapshot's manifest; a blank one before the first snapshot."""
        if snapshot is None:
            return cls(format=FORMAT_VERSION, declarations=declarations_digest())
        return cls.model_validate_json((snapshot / MANIFEST).read_bytes())


def declarations_digest() -> str:
    """Changes with any table's declaration. Importing those would double the time of a query."""
    sources = sorted((file.name, file) for file in files("schemas.tables").iterdir())
    text = b"".join(file.read_bytes() for name, file in sources if name.endswith(".py"))
    return hashlib.sha256(text).hexdigest()[:16]
