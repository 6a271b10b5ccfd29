import shutil
from datetime import date, timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from schemas.settings.project import Project
from warehouse.store.price_store import PriceStore

HEADER = "symbol,date,close\n"


def test_a_file_is_stored_sorted_and_a_rerun_changes_nothing(ingester, walk):
    rows = pl.concat([walk(symbol="B", seed=1), walk(symbol="A")])
    first = ingester.deliver("p.csv", rows.sample(fraction=1, shuffle=True, seed=0))
    assert (first.files_read, first.prices_added, first.errors) == (1, 120, [])
    assert_frame_equal(ingester.prices(), rows.sort("symbol", "date"))
    again = ingester.run("p.csv")
    assert (again.files_read, again.files_unchanged) == (0, 1)
    copy = ingester.deliver("copy.csv", rows)
    assert (copy.files_read, copy.prices_added, copy.prices_revised) == (1, 0, 0)
    assert ingester.store.last_run() == "run1"


def test_each_bad_row_is_rejected_with_its_line_and_reason(ingester):
    result = ingester.deliver(
        "p.csv",
        HEADER + "A,2020-01-02,10\nA,2020-01-03,0\nA,2020-01-06,11\nA,2020-01-06,11\n"
        "A,2020-01-07,12\nA,2020-01-07,13\nA,2099-01-01,14\nZ,2020-01-02,-1\n",
    )
    assert result.rows_rejected == 5
    assert ingester.table("rejected_prices").select("line", "reason").rows() == [
        (3, "non_positive"),
        (6, "conflicting_duplicate"),
        (7, "conflicting_duplicate"),
        (8, "future_date"),
        (9, "non_positive"),
    ]
    assert ingester.prices()["close"].to_list() == [10, 11]
    assert ingester.store.symbols().drop("source", "digest", "n_columns").rows() == [
        ("A", date(2020, 1, 2), date(2020, 1, 6), 2, None),
        ("Z", None, None, 0, None),
    ]
    assert ingester.store.non_positive(["A"]).rows() == [("A", date(2020, 1, 3))]


def test_rejections_never_double_and_go_when_the_file_is_mended(ingester):
    text = HEADER + "A,2020-01-02,10\nA,2020-01-03,0\nOOPS,2020-01-03,0\n"
    ingester.deliver("p.csv", text)
    assert ingester.deliver("p.csv", text + "A,2020-01-06,11\n").rows_rejected == 0
    assert ingester.table("rejected_prices")["run_id"].to_list() == ["run1", "run1"]
    ingester.deliver("p.csv", HEADER + "A,2020-01-02,10\nA,2020-01-03,10.5\nA,2020-01-06,11\n")
    assert ingester.table("rejected_prices").is_empty()
    assert ingester.store.symbols()["symbol"].to_list() == ["A"]


def test_a_rolling_file_keeps_history_and_the_rejections_that_rolled_out(ingester):
    ingester.deliver("today.csv", HEADER + "A,2020-01-02,10\nA,2020-01-03,0\n")
    ingester.deliver("today.csv", HEADER + "A,2020-01-06,11\n")
    ingester.deliver("today.csv", HEADER + "A,2020-01-07,12\n")
    assert ingester.prices()["close"].to_list() == [10, 11, 12]
    assert ingester.store.non_positive(["A"]).rows() == [("A", date(2020, 1, 3))]
    ingester.deliver("late.csv", HEADER + "A,2020-01-03,10.5\n")
    assert ingester.store.non_positive(["A"]).is_empty()


def test_a_future_row_is_read_again_when_it_falls_due(ingester, monkeypatch):
    today = date(2020, 1, 2)
    monkeypatch.setattr(Project, "today", lambda _: today)
    ingester.deliver("p.csv", HEADER + "A,2020-01-02,10\nA,2020-01-03,11\nA,2020-01-06,12\n")
    assert ingester.prices()["close"].to_list() == [10, 11]
    assert ingester.run("p.csv").files_unchanged == 1
    today += timedelta(days=4)
    assert ingester.run("p.csv").prices_added == 1
    assert ingester.table("rejected_prices").is_empty()


def test_changed_options_read_the_file_again(ingester):
    ingester.write("p.csv", HEADER + "A,2020-01-02,10\nA,2020-01-03,-3\n")
    ingester.write("volmill.toml", '[[sources]]\npath = "p.csv"\n')
    ingester.run()
    settings = '[[sources]]\npath = "p.csv"\nallow_non_positive = true\ncalendar = "XNYS"\n'
    ingester.write("volmill.toml", settings)
    assert ingester.run().prices_added == 1
    assert ingester.store.symbols()["calendar"].to_list() == ["XNYS"]
    ingester.deliver("extra.csv", HEADER + "A,2020-01-06,4\n")
    assert ingester.store.symbols()["calendar"].to_list() == ["XNYS"]


def test_a_mended_setting_takes_back_the_misreading(ingester):
    ingester.write("p.csv", "date,close\n2020-01-02,10\n2020-01-03,11\n")
    for symbol in ("WRONG", "RIGHT"):
        ingester.write("volmill.toml", f'[[sources]]\npath = "p.csv"\nsymbol = "{symbol}"\n')
        ingester.run()
    assert ingester.store.symbols()["symbol"].to_list() == ["RIGHT"]
    assert ingester.table("prices")["symbol"].to_list() == ["RIGHT"] * 2


def test_a_moved_project_knows_its_files(ingester, walk, tmp_path_factory):
    ingester.deliver("prices/p.csv", walk())
    ingester.store.__exit__()
    ingester.folder = shutil.copytree(ingester.folder, tmp_path_factory.mktemp("moved") / "project")
    ingester.store = PriceStore(ingester.folder / "data" / "prices.duckdb")
    assert ingester.run("prices").files_unchanged == 1


def test_a_bad_file_stops_no_other(ingester, walk):
    ingester.write("prices/bad.csv", "colour,shape\nred,round\n")
    ingester.write("prices/good.csv", walk())
    result = ingester.run("prices", "absent.csv")
    assert result.prices_added == 60
    assert [error.exit_status for error in result.errors] == [2, 2]
    assert len(ingester.run("prices").errors) == 1


def test_symbols_and_reads_stop_at_the_date_asked_for(ingester, walk):
    ingester.deliver("p.csv", pl.concat([walk(10, "A"), walk(10, "B")[5:], walk(2, "C")]))
    through = date(2020, 1, 3)
    assert ingester.store.symbols(through).select("last_date", "n_prices").rows() == [
        (through, 3),
        (None, 0),
        (date(2020, 1, 2), 2),
    ]
    assert ingester.store.read(["C", "B", "A", "unknown"], through)["symbol"].to_list() == [
        *"AAACC"
    ]
    assert ingester.store.read([], through).is_empty()


def test_days_without_an_adjusted_close_make_no_false_return(ingester, walk):
    rows = walk(10).with_columns(adj_close=pl.col("close") * 0.8)
    gaps = pl.when(pl.int_range(10).is_in([0, 4, 9]).not_()).then("adj_close")
    ingester.deliver("p.csv", pl.concat([rows.with_columns(gaps), walk(2, "A")], how="diagonal"))
    assert ingester.prices()["adj_close"].to_list() == pytest.approx(
        [None, None, *rows["adj_close"]]
    )
    assert ingester.table("prices")["adj_close"].null_count() == 5


def test_two_sources_may_each_take_a_part_of_one_file(ingester):
    ingester.write("p.csv", "date,kind,close\n2020-01-02,x,10\n2020-01-02,y,20\n2020-01-03,y,0\n")
    entry = '[[sources]]\npath = "p.csv"\nsymbol = "{0}"\nfilter = {{ kind = "{0}" }}\n'
    for order in ("xy", "yx"):
        ingester.write("volmill.toml", "".join(map(entry.format, order)))
        assert ingester.run().errors == []
        assert ingester.prices().select("symbol", "close").rows() == [("x", 10), ("y", 20)]
        assert ingester.table("rejected_prices").height == 1
        assert ingester.run("p.csv").files_unchanged == 1


def test_a_column_that_is_no_longer_read_is_no_longer_modelled(ingester):
    ingester.write("p.csv", "symbol,date,close,other\nA,2020-01-02,10,7\n")
    for columns in ('adj_close = "other"', 'close = "close"'):
        ingester.write("volmill.toml", f'[[sources]]\npath = "p.csv"\ncolumns = {{ {columns} }}\n')
        ingester.run()
    assert ingester.table("prices").select("close", "adj_close").rows() == [(10, None)]
