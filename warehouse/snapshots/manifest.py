"""A snapshot's list of its files, and of what its rows were computed from."""

import hashlib
from contextlib import suppress
from datetime import date
from importlib.resources import files
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from schemas.decisions import Decision
from schemas.errors import DamageError
from warehouse.layout import FORMAT_VERSION, MANIFESTS, newer_volmill


class Part(BaseModel):
    """One Parquet file, with the bounds that let a lookup pass it by."""

    name: str
    partition: str = ""
    rows: int = 0
    size: int | None = None  # in bytes; format 1 has none
    checksum: int | None = None  # CRC-32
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


class State(BaseModel):
    """What runs change besides prices and tables, and `undo` puts back."""

    store_run: str | None = None  # the newest run that changed the price store
    due: date | None = None  # the latest date that a nightly run was asked for
    models: dict[str, dict[str, Any]] = {}  # the settings behind each name


class UndoStep(BaseModel):
    """A run that can be taken back."""

    number: int
    run_id: str
    before: State
    decision: Decision | None = None  # the one that the run recorded


class ComparedPortfolio(BaseModel):
    """A portfolio's inputs at the last run. Where they are the same, so are its rows."""

    months: dict[date, int] = {}  # a digest of each one's settings, positions and files
    through: date = date.min
    closes: int = 0  # the store's digest, up to that date, of the closes that it is valued at


class Manifest(State):
    """Committed with the tables, so it never disagrees with them."""

    format: int = 1
    declarations: str = ""  # the digest of those that the files conform to
    sequence: int = 0
    tonight: date | None = None  # the date by which `latest` judges freshness
    exported: dict[str, dict[str, str]] = {}  # the store's token for each table and partition
    compared_models: dict[str, int] = {}  # each model's fingerprint at the last run
    compared_portfolios: dict[str, ComparedPortfolio] = {}
    undo: list[UndoStep] = []  # oldest first
    parts: dict[str, list[Part]] = {}

    @classmethod
    def of(cls, snapshot: Path | None) -> Self:
        """A snapshot's manifest, from either copy; a blank one before the first snapshot."""
        if snapshot is None:
            return cls(format=FORMAT_VERSION, declarations=declarations_digest())
        manifest = next(filter(None, (cls.read(snapshot / name) for name in MANIFESTS)), None)
        if manifest is None:
            raise DamageError({snapshot / MANIFESTS[0]: "is missing or unreadable"})
        if manifest.format > FORMAT_VERSION:
            raise newer_volmill(snapshot)
        return manifest

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """One copy; None if it is damaged."""
        with suppress(FileNotFoundError, ValidationError):
            manifest = cls.model_validate_json(path.read_bytes())
            return manifest if manifest.parts else None
        return None

    def state(self) -> State:
        """A copy of the part that `undo` puts back."""
        return State.model_validate(self.model_dump(include=set(State.model_fields)))

    def files(self, snapshot: Path) -> dict[Path, Part]:
        """Every table's files."""
        return {snapshot / table / p.name: p for table, own in self.parts.items() for p in own}


def declarations_digest() -> str:
    """Changes with any table's declaration. Importing those would double the time of a query."""
    sources = sorted((file.name, file) for file in files("schemas.tables").iterdir())
    text = b"".join(file.read_bytes() for name, file in sources if name.endswith(".py"))
    return hashlib.sha256(text).hexdigest()[:16]
