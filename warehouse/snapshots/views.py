"""DuckDB views over one snapshot's Parquet files."""

import glob
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from uuid import uuid4

import duckdb

from warehouse.layout import PRIVATE_PREFIX, VIEWS, VIEWS_LOCATION, sync_to_disk, write_whole
from warehouse.snapshots.manifest import Manifest, declarations_digest

OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False}


def view_definitions(snapshot: Path, manifest: Manifest, private: bool = False) -> dict[str, str]:
    """Each table's CREATE VIEW. What an earlier release did not write is NULL, or has no rows."""
    queries = {
        name: [rows_of(snapshot / name / part.name for part in parts)]
        for name, parts in manifest.parts.items()
    }
    if manifest.declarations != declarations_digest():
        from schemas.tables.base import sql_type
        from schemas.tables.catalog import TABLES

        for table in TABLES:
            nulls = (
                f'NULL::{sql_type(t)} AS "{name}"' for name, t in table.polars_schema().items()
            )
            no_rows = f"SELECT {', '.join(nulls)} WHERE false"
            queries.setdefault(table.__table__, []).insert(0, no_rows)
    return {
        name: f'CREATE VIEW "{name}" AS {" UNION ALL BY NAME ".join(parts)}'
        for name, parts in queries.items()
        if private or not name.startswith(PRIVATE_PREFIX)
    }


def rows_of(files: Iterable[Path]) -> str:
    """A query that names each file: under a pattern, a lost one would be fewer rows, no error."""
    names = (glob.escape(str(file)).replace("'", "''") for file in files)
    listed = ", ".join(f"'{name}'" for name in names)
    return f"FROM read_parquet([{listed}], hive_partitioning = false)"


def ensure_views(snapshot: Path, manifest: Manifest) -> None:
    """Give a snapshot its database of pinned views, anew if the project has moved."""
    location = snapshot / VIEWS_LOCATION
    if (
        (snapshot / VIEWS).exists()
        and location.exists()
        and location.read_bytes() == bytes(snapshot)
    ):
        return
    partial = snapshot / f".{uuid4().hex}.duckdb"
    config = OFFLINE | {"storage_compatibility_version": "v1.0.0"}  # for analysts on DuckDB 1.x
    try:
        with duckdb.connect(partial, config=config) as connection:
            connection.execute("BEGIN")
            for statement in view_definitions(snapshot, manifest).values():
                connection.execute(statement)
            connection.execute("COMMIT")
            connection.execute("CHECKPOINT")  # closing would hide a failure to write
    except (duckdb.OperationalError, duckdb.FatalException) as error:  # such as a full disk
        raise OSError(str(error)) from error
    sync_to_disk(partial)
    partial.replace(snapshot / VIEWS)
    write_whole(location, str(snapshot))
