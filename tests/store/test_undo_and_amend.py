from datetime import date

import polars as pl
import pytest

from schemas.errors import VolmillError
from warehouse.restatement.amendments import Amended
from warehouse.store.undo import Undone

CLOSE = pl.col("close")
ALWAYS = (date.min, date.max)


def test_undone_rows_stay_out_until_their_file_is_mended(ingester, walk):
    rows = walk()
    ingester.deliver("p.csv", rows[:50])
    wrong = pl.concat([rows[49].with_columns(CLOSE + 1), rows[50], walk(2, "STRAY")])
    zero = walk(1, "ZERO").with_columns(close=0.0)
    ingester.deliver("wrong.csv", pl.concat([wrong, zero]))
    assert ingester.store.undo("run1") == Undone(removed=4, restored=1)
    assert ingester.store.undo("run1") == Undone()
    ingester.deliver("wrong.csv", pl.concat([wrong, zero, rows[51]]))
    assert ingester.closes().equals(pl.concat([rows[:50], rows[51]]))
    assert ingester.table("rejected_prices")["reason"].to_list() == ["undone"] * 5
    assert ingester.store.symbols()["symbol"].to_list() == ["AAA"]
    ingester.deliver("wrong.csv", pl.concat([rows[49:53], walk(2, "STRAY")]))
    assert ingester.closes().equals(pl.concat([rows[:53], walk(2, "STRAY")]))
    assert ingester.table("rejected_prices").is_empty()


def test_another_origin_or_a_rereading_brings_undone_rows_in(ingester, walk):
    ingester.deliver("p.csv", walk())
    assert ingester.store.undo(None) == Undone(removed=60)
    assert ingester.run("p.csv").prices_added == 0
    assert ingester.deliver("q.csv", walk()[:10]).prices_added == 10
    assert ingester.run("p.csv", reread=True).prices_added == 50


def test_undo_takes_back_a_calendar(ingester, walk):
    ingester.deliver("p.csv", walk())
    ingester.write("volmill.toml", '[[sources]]\npath = "p.csv"\ncalendar = "XNYS"\n')
    ingester.run()
    assert ingester.store.last_run() == "run2"
    ingester.store.undo("run1")
    assert ingester.store.symbols()["calendar"].to_list() == [None]


def test_undo_reaches_back_a_limited_number_of_runs(ingester, walk, monkeypatch):
    monkeypatch.setattr("warehouse.store.change_log.UNDOABLE_RUNS", 2)
    for close in 10.0, 11.0, 12.0, 13.0:
        ingester.deliver("p.csv", walk(1).with_columns(close=close))
    for after, words in (None, "too old"), ("run1", "too old"), ("other", "knows no run other"):
        with pytest.raises(VolmillError, match=words):
            ingester.store.undo(after)
    for after, close in ("run3", 12), ("run2", 11):
        ingester.store.undo(after)
        assert ingester.closes()["close"].to_list() == [close]


def test_removed_prices_come_back_though_the_source_has_moved_on(ingester, walk):
    rows, days = walk(), walk()["date"]
    rows[11, "close"] = 0.0
    ingester.deliver("p.csv", pl.concat([rows[:50], walk(5, "TEST")]))
    removals = [("AAA", days[10], days[12]), ("AAA", days[55], days[55]), ("TEST", *ALWAYS)]
    assert ingester.amend(removals=removals) == Amended(removed=7)
    assert ingester.amend(removals=removals) == Amended()
    assert ingester.store.last_run() == "run2"
    assert ingester.store.non_positive(["AAA"]).is_empty()
    halved = rows.with_columns(CLOSE / 2)
    assert ingester.deliver("p.csv", pl.concat([halved[45:], walk(9, "TEST")])).prices_added == 9
    assert ingester.store.symbols().select("symbol", "n_prices").rows() == [("AAA", 56)]
    ingester.deliver("p.csv", halved[59])
    assert ingester.amend() == Amended(restored=12)
    assert ingester.closes().equals(pl.concat([halved.filter(CLOSE > 0), walk(9, "TEST")]))


def test_a_removed_series_does_not_contradict_the_right_one(ingester, walk):
    ingester.deliver("wrong.csv", walk(30, seed=1, start=500))
    ingester.amend(removals=[("AAA", date.min, walk()["date"][29])])
    assert ingester.deliver("right.csv", walk()).errors == []
    assert ingester.closes().equals(walk()[30:])
