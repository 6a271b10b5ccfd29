"""A project whose results can move on by a night, at no cost, and its exports."""

import shutil
from datetime import date

import polars as pl
import pytest

from schemas.settings.export import Export
from schemas.settings.project import Project
from tasks.export import export_tables
from tests.harness import Mill, simulated_prices

SYMBOLS = ["0700", "=1+1", "O'NEIL; --", "{=A1}"]
FIRST, SECOND = date(2022, 7, 14), date(2022, 7, 15)


@pytest.fixture(scope="session")
def nights(prefect_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nights")
    mill = Mill(folder / "project")
    for day in (FIRST, SECOND):
        mill("run", mill.write(simulated_prices(SYMBOLS).filter(pl.col("date") <= day)))
        shutil.copytree(mill.folder / "data/results", folder / str(day), symlinks=True)
    return folder


class Exporter(Mill):
    def show(self, nights, day):
        shutil.rmtree(self.folder / "data/results", ignore_errors=True)
        shutil.copytree(nights / str(day), self.folder / "data/results", symlinks=True)

    def export(self, to, *tables):
        export = Export(to=to, tables=tables or ("latest",))
        return export_tables.fn(Project.load(self.folder), export)

    def published(self, table, *key):
        return pl.read_parquet(self.snapshot / table / "*.parquet").sort(key or "symbol")


@pytest.fixture
def project(nights, tmp_path):
    project = Exporter(tmp_path / "a project")
    project.show(nights, FIRST)
    project.next_night = lambda: project.show(nights, SECOND)
    return project


@pytest.fixture
def other_project(nights, tmp_path):
    project = Exporter(tmp_path / "another project")
    project.show(nights, SECOND)
    return project
