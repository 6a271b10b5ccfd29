"""format_1.duckdb.gz is the store that commit 7c9ae9e wrote from PRICES, saved as p.csv."""

import gzip
import subprocess
import sys
from pathlib import Path

import duckdb
import polars as pl
import pytest

from tests.store.ingester import Ingester

PRICES = """symbol,date,open,high,low,close,volume,split
A,2024-01-15,9,12,8,10,100,
A,2024-01-16,10,13,9,11,200,2
A,2024-01-17,11,13,9,0,300,
"""
KILLED = """
import os, sys
from pathlib import Path
from warehouse.store import database

def migrate_and_die(connection, migrate=database.create_or_migrate):
    migrate(connection)
    os.kill(os.getpid(), 9)

if sys.argv[2] == "before commit":
    database.create_or_migrate = migrate_and_die
opened = database.open_database(Path(sys.argv[1]))
os.kill(os.getpid(), 9)
"""


@pytest.fixture
def old_store(tmp_path):
    path = tmp_path / "data" / "prices.duckdb"
    path.parent.mkdir()
    path.write_bytes(gzip.decompress(Path(__file__).with_name("format_1.duckdb.gz").read_bytes()))
    return path


def test_an_old_store_publishes_what_it_held_and_gains_the_open_once(old_store, tmp_path):
    ingester = Ingester(tmp_path)
    with ingester.store as store:
        files = store.export(1, tmp_path / "out")
        published = pl.read_parquet([file.path for file in files if file.table == "prices"])
        assert published.drop("symbol", "date", "previous_close", "split", "dividend").rows() == [
            (10, None, None, 12, 8, 100, "p.csv", None),
            (11, None, None, 13, 9, 200, "p.csv", None),
        ]
        assert ingester.prices().select("high", "split").rows() == [(12, None), (13, 2)]

        result = ingester.deliver("p.csv", PRICES)
        assert (result.files_read, result.errors) == (1, [])
        assert (result.prices_added, result.prices_revised, result.rows_rejected) == (0, 0, 0)
        assert store.changes(1).is_empty()
        assert ingester.table("prices")["open"].to_list() == [9, 10]
        assert ingester.table("rejected_prices")["run_id"].to_list() == ["old"]
        assert ingester.run("p.csv").files_unchanged == 1


@pytest.mark.parametrize(("moment", "version"), [("before commit", 1), ("after commit", 2)])
def test_a_killed_migration_is_whole_or_absent(old_store, tmp_path, moment, version):
    assert subprocess.run([sys.executable, "-c", KILLED, old_store, moment]).returncode == -9
    with duckdb.connect(old_store) as connection:
        assert connection.sql("SELECT max(version) FROM partitions").fetchall() == [(version,)]
        assert ("open" in connection.table("prices").columns) == (version == 2)
    ingester = Ingester(tmp_path)
    with ingester.store as store:
        assert (store.version(), ingester.prices()["close"].to_list()) == (2, [10, 11])
