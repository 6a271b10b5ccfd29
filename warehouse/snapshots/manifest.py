"""A snapshot's list of its files, and of what its rows were computed from."""

from datetime import date
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from warehouse.layout import MANIFEST


class Part(BaseModel):
    """One Parquet file, with the bounds that let a lookup pass it by."""

    name: str
    partition: str = ""
    rows: int = 0
    symbols: list[str] = []  # the first and the last; all of them in conditional_volatility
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

    sequence: int = 0
    price_version: int = 0  # the price store's version that the tables reflect
    tonight: date | None = None  # the date by which `latest` judges freshness
    models: dict[str, dict[str, Any]] = {}  # the settings behind each name that has rows
    parts: dict[str, list[Part]] = {}

    @classmethod
    def of(cls, snapshot: Path | None) -> Self:
        """A snapshot's manifest; a blank one before the first snapshot."""
        return cls.model_validate_json((snapshot / MANIFEST).read_bytes()) if snapshot else cls()
