"""format_1.duckdb.gz is the store that commit 7c9ae9e wrote from PRICES, saved as p.csv."""

import gzip
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from tests.store.ingester import Ingester
from warehouse.store.undo import Undone
from warehouse.store.verify import verify_store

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
    with ingester.store:
        published = ingester.table("prices")
        assert published.drop("symbol", "date", "previous_close", "split", "dividend").rows() == [
            (10, None, None, 12, 8, 100, "p.csv", None),
            (11, None, None, 13, 9, 200, "p.csv", None),
        ]
        assert ingester.prices().select("high", "split").rows() == [(12, None), (13, 2)]

        result = ingester.deliver("p.csv", PRICES)
        assert (result.files_read, result.errors) == (1, [])
        assert (result.prices_added, result.prices_revised, result.rows_rejected) == (0, 0, 0)
        assert ingester.table("prices")["run_id"].null_count() == 2
        assert ingester.table("prices")["open"].to_list() == [9, 10]
        assert ingester.table("rejected_prices")["run_id"].to_list() == ["old"]
        assert ingester.run("p.csv").files_unchanged == 1


@pytest.mark.parametrize("moment", ["before commit", "after commit"])
def test_a_killed_migration_is_whole_or_absent(old_store, tmp_path, moment):
    assert subprocess.run([sys.executable, "-c", KILLED, old_store, moment]).returncode == -9
    with duckdb.connect(old_store) as connection:
        for table, column in ("prices", "open"), ("partitions", "token"):
            assert (column in connection.table(table).columns) == (moment == "after commit")
    ingester = Ingester(tmp_path)
    with ingester.store as store:
        assert ingester.prices()["close"].to_list() == [10, 11]
        assert store.symbols()["digest"].item() != 0


def test_undoing_the_first_run_after_a_migration_keeps_the_old_rows(old_store, tmp_path):
    assert verify_store(old_store) is None
    ingester = Ingester(tmp_path)
    with ingester.store as store:
        ingester.deliver("p.csv", PRICES + "A,2024-01-18,11,13,9,12,300,\n")
        assert store.undo(None) == Undone(removed=1, restored=0)
        assert ingester.table("prices").select("close", "open").rows() == [(10, 9), (11, 10)]
    assert verify_store(old_store) is None
