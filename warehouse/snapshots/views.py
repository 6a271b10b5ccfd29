"""DuckDB views over one snapshot's Parquet files."""

import glob
from pathlib import Path
from typing import Any
from uuid import uuid4

import duckdb

from warehouse.layout import PRIVATE_PREFIX, VIEWS, VIEWS_LOCATION, sync_to_disk, write_whole

OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False}


def create_views(connection: duckdb.DuckDBPyConnection, files: Path, private: bool = False) -> None:
    """One view for each table folder in `files`."""
    for folder in sorted(files.iterdir()):
        if folder.is_dir() and (private or not folder.name.startswith(PRIVATE_PREFIX)):
            pattern = f"{glob.escape(str(folder))}/*.parquet".replace("'", "''")
            connection.execute(
                f'CREATE VIEW "{folder.name}" AS '
                f"FROM read_parquet('{pattern}', hive_partitioning = false)"
            )


def ensure_views(snapshot: Path) -> None:
    """Give a snapshot its database of pinned views, anew if the project has moved."""
    location = snapshot / VIEWS_LOCATION
    if location.exists() and location.read_text(encoding="utf-8") == str(snapshot):
        return
    partial = snapshot / f".{uuid4().hex}.duckdb"
    config = OFFLINE | {"storage_compatibility_version": "v1.0.0"}  # for analysts on DuckDB 1.x
    try:
        with duckdb.connect(partial, config=config) as connection:
            connection.execute("BEGIN")
            create_views(connection, snapshot)
            connection.execute("COMMIT")
            connection.execute("CHECKPOINT")  # closing would hide a failure to write
    except (duckdb.OperationalError, duckdb.FatalException) as error:  # such as a full disk
        raise OSError(str(error)) from error
    sync_to_disk(partial)
    partial.replace(snapshot / VIEWS)
    write_whole(location, str(snapshot))
