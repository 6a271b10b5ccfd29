"""DuckDB views over one snapshot's Parquet files."""

import glob
from pathlib import Path

import duckdb

from warehouse.layout import PRIVATE_PREFIX

OFFLINE: dict[str, str | bool | int | float | list[str]] = {"autoinstall_known_extensions": False}


def create_views(connection: duckdb.DuckDBPyConnection, files: Path, private: bool = False) -> None:
    """One view for each table folder in `files`."""
    for folder in sorted(files.iterdir()):
        if folder.is_dir() and (private or not folder.name.startswith(PRIVATE_PREFIX)):
            pattern = f"{glob.escape(str(folder))}/*.parquet".replace("'", "''")
            connection.execute(
                f'CREATE VIEW "{folder.name}" AS '
                f"FROM read_parquet('{pattern}', hive_partitioning = false)"
            )


def write_views(snapshot: Path, target: Path) -> None:
    """Write a database of views pinned to `snapshot`, in a format that DuckDB 1.x opens too."""
    config = OFFLINE | {"storage_compatibility_version": "v1.0.0"}
    with duckdb.connect(target, config=config) as connection:
        connection.execute("BEGIN")
        create_views(connection, snapshot)
        connection.execute("COMMIT")
