from datetime import date

import polars as pl

from tests.store.ingester import Ingester
from warehouse.store.digests import row_hashes


def test_the_hash_of_a_row_never_changes():
    rows = pl.DataFrame({"date": [date(1970, 1, 2)]})
    assert row_hashes(rows).tolist() == [0xE220A8397B1DCDAF]  # SplitMix64's first output
    assert row_hashes(rows.with_columns(close=1.5, volume=0.0)).tolist() == [0xC3DE6589117C769C]


def test_a_hash_tells_values_columns_and_nulls_apart():
    rows = pl.DataFrame({"high": [1.0, 2.0, None, 0.0, -1.0], "low": [2.0, 1.0, 1.0, 1.0, -2.0]})
    rows = rows.with_columns(date=date(2020, 1, 1))
    assert len(set(row_hashes(rows))) == 5
    assert row_hashes(rows)[2] == row_hashes(rows.drop("high"))[2]


def test_a_digest_up_to_a_date_is_that_of_a_store_that_ends_there(ingester, walk, tmp_path):
    rows = pl.concat([walk(30, "A"), walk(30, "B", 1).with_columns(volume=5.0)], how="diagonal")
    days, then = rows["date"], {}
    for day in days[3], days[28], days[29]:
        ingester.deliver("p.csv", rows.filter(pl.col("date") <= day))
        then |= {(row[0], day): row[-1] for row in ingester.store.symbols().rows()}
    assert len(set(then.values())) == 6
    assert ingester.store.symbols(days[3])["digest"].to_list() == [then[s, days[3]] for s in "AB"]
    then |= {("A", date(2000, 1, 1)): 0, ("A", None): 0, ("unknown", days[3]): 0}
    fresh = Ingester(tmp_path / "fresh")
    with fresh.store as store:
        fresh.deliver("p.csv", rows)
        wanted = pl.DataFrame(list(then), ["symbol", "through"], orient="row")
        assert store.digests(wanted)["digest"].to_list() == list(then.values())
        assert store.partitions()["prices"] != ingester.store.partitions()["prices"]
    assert ingester.store.last_run() == "run3"
