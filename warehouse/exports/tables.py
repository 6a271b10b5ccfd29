"""A snapshot's tables, read in pieces so that memory does not grow with their size."""

import fcntl
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from schemas.errors import VolmillError, suggestion
from schemas.settings.project import Project
from schemas.tables.base import Table
from schemas.tables.catalog import TABLES
from warehouse.layout import PRIVATE_PREFIX, write_whole
from warehouse.queries.results import Results

FRAME_ROWS = 100_000
_SORT_MEMORY = "512MB"  # DuckDB sorts a larger table on disk


def state_folder(data: Path) -> Path:
    """Where exports keep their lock, their notes and the pieces of a large sort."""
    return data / "exports"


def project_id(project: Project) -> str:
    """Tells this project's copies from another's. It outlasts a move, or a new start in place."""
    note = state_folder(project.data_path) / "project_id"
    if not note.exists():
        write_whole(note, hashlib.sha256(bytes(project.folder)).hexdigest()[:16])
    return note.read_text(encoding="utf-8")


@contextmanager
def newest_results(data: Path) -> Iterator[Results]:
    """The snapshot to export. Runs take turns, so that a slow one cannot put older rows back."""
    state_folder(data).mkdir(exist_ok=True)
    with (state_folder(data) / "lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with Results.open(data) as results:
            spill = str(state_folder(data) / "sort")
            options = {"memory_limit": _SORT_MEMORY, "threads": 2, "temp_directory": spill}
            for name, value in options.items():
                results.connection.execute(f"SET {name} = ?", [value])
            yield results


@dataclass(frozen=True)
class PublishedTable:
    """One table of a snapshot."""

    results: Results
    name: str

    def __post_init__(self) -> None:
        if self.name not in _public():
            hint = suggestion(self.name, _public())
            raise VolmillError(f'There is no table "{self.name}".{hint}')

    @property
    def declaration(self) -> type[Table]:
        """Its columns and key."""
        return _public()[self.name]

    @property
    def files(self) -> list[Path]:
        """Its Parquet files. A name is never used again for other rows."""
        return files_in(self.results.snapshot, self.name)

    @property
    def version(self) -> str:
        """Changes when its rows do."""
        return version_of(self.files)

    def count(self) -> int:
        """The number of rows."""
        return int(self.results.query(f'SELECT count(*) FROM "{self.name}"').item())

    def frames(self, ordered: bool = True) -> Iterator[pl.DataFrame]:
        """Its rows, by key unless the order is of no use; the first frame is empty."""
        yield self.declaration.no_rows()
        key = ", ".join(f'"{name}"' for name in self.declaration.__key__) or "ALL"
        yield from self.read(f'FROM "{self.name}"' + (f" ORDER BY {key}" if ordered else ""))

    def read(self, query: str) -> Iterator[pl.DataFrame]:
        """The rows of a query that has this table's columns."""
        schema = self.declaration.polars_schema()
        for batch in self.results.connection.sql(query).to_arrow_reader(FRAME_ROWS):
            yield pl.DataFrame(batch).select(schema.names()).cast(schema)


def files_in(snapshot: Path, table: str) -> list[Path]:
    """A table's Parquet files in some snapshot."""
    return sorted((snapshot / table).glob("*.parquet"))


def version_of(files: list[Path]) -> str:
    """A digest of their names."""
    return hashlib.sha256(" ".join(file.name for file in files).encode()).hexdigest()[:16]


def _public() -> dict[str, type[Table]]:
    return {t.__table__: t for t in TABLES if not t.__table__.startswith(PRIVATE_PREFIX)}
