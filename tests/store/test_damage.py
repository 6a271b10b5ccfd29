import shutil
from datetime import datetime

import duckdb
import polars as pl
import pytest

from schemas.errors import VolmillError
from tests.store.ingester import Ingester
from warehouse.store.price_store import PriceStore
from warehouse.store.verify import verify_store


@pytest.fixture(scope="module")
def sound(tmp_path_factory, walk):
    ingester = Ingester(tmp_path_factory.mktemp("sound"))
    with ingester.store:
        ingester.deliver("p.csv", walk())
    return ingester.folder / "data" / "prices.duckdb"


@pytest.fixture
def path(sound, tmp_path):
    return shutil.copy(sound, tmp_path / "prices.duckdb")


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        (lambda data: b"", "is empty"),
        (lambda data: data[: len(data) // 2], "is cut short"),
        (lambda data: data[:-1000], "is cut short"),
        (lambda data: b"x" * len(data), "is not a DuckDB file"),
        (lambda data: data[:20_000] + bytes(len(data) - 20_000), "is corrupt"),
    ],
)
def test_a_damaged_store_is_named_and_left_as_it_is(path, damage, fault):
    damaged = damage(path.read_bytes())
    path.write_bytes(damaged)
    assert verify_store(path) == fault
    with pytest.raises(
        VolmillError, match=rf"prices.duckdb {fault}.\nRun `volmill check --repair`"
    ):
        PriceStore(path)
    assert path.read_bytes() == damaged


def test_a_corrupt_write_ahead_log_is_named(path):
    with duckdb.connect(path) as connection:
        connection.execute("PRAGMA disable_checkpoint_on_shutdown")
        for _ in range(3):
            connection.execute("UPDATE documents SET stamp = 'changed'")
    log = path.with_name("prices.duckdb.wal")
    assert verify_store(path) is None
    log.write_bytes(log.read_bytes().replace(b"changed", b"chAnged", 1))
    assert "write-ahead log" in verify_store(path)
    with pytest.raises(VolmillError, match="write-ahead log"):
        PriceStore(path)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ("SELECT 1", None),
        ("UPDATE prices SET close = 1 WHERE date = '2020-01-07'", "other prices of AAA"),
        ("UPDATE prices SET date = '2020-01-08' WHERE date = '2020-01-07'", "two prices"),
        ("DELETE FROM prices WHERE date = '2020-01-07'", "other prices"),
    ],
)
def test_verifying_compares_the_rows_with_their_record(path, change, fault):
    with duckdb.connect(path) as connection:
        connection.execute(change)
    assert fault in verify_store(path) if fault else verify_store(path) is None


def test_a_lost_store_is_filled_from_the_published_tables(ingester, walk, tmp_path):
    rows = pl.concat(
        [walk(symbol="A"), walk(symbol="B", seed=1).with_columns(split=1.0)], how="diagonal"
    )
    ingester.deliver("p.csv", rows.write_csv() + "Z,2020-01-02,0,\n")
    prices, *others = map(ingester.table, ("prices", "rejected_prices", "price_revisions"))
    new = Ingester(tmp_path / "new")
    with new.store as store:
        unnamed = prices[:90].with_columns(source=None)
        store.recover(
            [prices[90:], prices.clear(), unnamed], *others, datetime.fromtimestamp(1.6e9), {}
        )
        assert store.symbols().drop("source").equals(ingester.store.symbols().drop("source"))
        assert store.last_run() is None
        assert (
            new.deliver("old.csv", rows[6].with_columns(close=99.0), age=99999).rows_rejected == 1
        )
        assert (
            new.deliver("fix.csv", rows[5].with_columns(close=99.0), age=9999).prices_revised == 1
        )
        new.deliver("p.csv", rows[60:].write_csv() + "Z,2020-01-02,0,\n")
        assert new.table("rejected_prices")["reason"].to_list() == ["superseded", "non_positive"]
        store.undo(None)
        assert new.closes().equals(ingester.closes())
