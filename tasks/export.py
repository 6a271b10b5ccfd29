"""Copy published tables to the target of one [[exports]] entry."""

import os
from collections.abc import Sequence
from pathlib import Path

import duckdb
from prefect import task
from prefect.cache_policies import NO_CACHE

from reports.text.formatting import write_csv
from reports.workbook import check_fits, write_workbook
from schemas.errors import RunFailedError, VolmillError
from schemas.settings.export import Export
from schemas.settings.project import Project
from schemas.settings.secrets import expanded, masked, redacted, secrets_in, with_encoded_login
from warehouse.exports.database import POSTGRESQL, SQLITE, export_database
from warehouse.exports.files import export_files, write_parquet
from warehouse.exports.object_storage import KEY_VARIABLES, S3, export_objects
from warehouse.exports.tables import PublishedTable, newest_results

_EACH_TABLE = "{table}"


@task(cache_policy=NO_CACHE)
def export_tables(project: Project, export: Export) -> bool:
    """Bring the target up to date with the newest snapshot; False if it was already."""
    secrets = [os.environ.get(variable, "") for variable in KEY_VARIABLES.values()]
    try:
        secrets += secrets_in(export.to)
        with newest_results(project.data_path) as results:
            tables = [PublishedTable(results, name) for name in export.tables]
            return _deliver(project, export.to, tables)
    except (VolmillError, OSError, ValueError, duckdb.Error) as error:
        is_mistake = isinstance(error, VolmillError) and not isinstance(error, RunFailedError)
        kind = VolmillError if is_mistake else RunFailedError
        cause = redacted(str(error), secrets).rstrip(".")
        raise kind(
            f"The export to {masked(export.to)} failed. {cause}. "
            "The results are published, and the next run makes up the export."
        ) from None


def _deliver(project: Project, to: str, tables: Sequence[PublishedTable]) -> bool:
    address = with_encoded_login(expanded(to, in_url=to.startswith((*POSTGRESQL, S3))))
    if address.startswith((*POSTGRESQL, SQLITE)):
        return export_database(address, project, tables)
    if address.startswith(S3):
        return export_objects(address, project, tables)
    suffix = Path(address).suffix.lower()
    writers = {".xlsx": _write_workbook, ".csv": _write_csv, ".parquet": write_parquet}
    if "://" in address or suffix not in writers:
        raise VolmillError(
            "`to` must end in .xlsx, .csv or .parquet, or start with postgresql://, sqlite:/// or s3://."
        )
    contents: dict[Path, list[PublishedTable]] = {}
    for table in tables:
        path = project.folder / Path(address.replace(_EACH_TABLE, table.name)).expanduser()
        contents.setdefault(path.resolve(), []).append(table)
    if suffix != ".xlsx" and len(contents) < len(tables):
        raise VolmillError(f'A file holds one table. Write to = "out/{_EACH_TABLE}{suffix}".')
    return export_files(project, contents, writers[suffix])


def _write_workbook(path: Path, tables: Sequence[PublishedTable]) -> None:
    for table in tables:
        check_fits(table.name, table.count())
    write_workbook(path, {table.name: table.frames() for table in tables})


def _write_csv(path: Path, tables: Sequence[PublishedTable]) -> None:
    (table,) = tables
    with path.open("w", encoding="utf-8", newline="") as file:
        for index, frame in enumerate(table.frames()):
            write_csv(frame, file, header=index == 0)
