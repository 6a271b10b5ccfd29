"""A renamed symbol takes deliveries under any of its names as one series would."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from schemas.errors import VolmillError
from warehouse.restatement.amendments import Amended
from warehouse.store.undo import Undone

CLOSE = pl.col("close")
ROW = pl.int_range(pl.len())


def named(rows, symbol):
    return rows.with_columns(symbol=pl.lit(symbol))


@pytest.fixture
def rows(ingester, walk):
    """ZED became ABC after its 60th day of 100, and each name came in a file of its own."""
    rows = walk(100, "ABC")
    ingester.deliver("zed.csv", named(rows[:60], "ZED"))
    ingester.amend(renames={"ZED": "ABC"})
    ingester.deliver("abc.csv", rows[60:])
    return rows


@pytest.mark.parametrize("first", [50, 59, 60, 90])
def test_a_split_under_the_new_name_rebases_the_old_names_rows(ingester, rows, first):
    halved = rows.with_columns(CLOSE / 2)
    result = ingester.deliver("window.csv", halved[first:])
    assert (result.errors, result.symbols_rebased, result.prices_revised) == ([], 1, 0)
    assert_frame_equal(ingester.closes(), halved)

    # The old file is saved again, still on its old basis.
    assert ingester.deliver("zed.csv", named(rows[:60], "ZED").write_csv() + "\n").errors == []
    assert_frame_equal(ingester.closes(), halved)
    ingester.store.undo("run3")
    assert_frame_equal(ingester.closes(), rows)


def test_a_file_that_rebases_both_names_does_so_once(ingester, rows, monkeypatch):
    monkeypatch.setattr("warehouse.store.price_rows.GROUP_ROWS", 50)
    halved = rows.with_columns(CLOSE / 2)
    both = pl.concat([named(halved[:60], "ZED"), halved[60:]])
    assert ingester.deliver("both.csv", both).errors == []
    assert_frame_equal(ingester.closes(), halved)


def test_a_dividend_under_the_new_name_makes_no_return_at_the_rename(ingester, walk):
    rows = walk(100, "ABC").with_columns(adj_close=CLOSE)
    ingester.amend(renames={"ZED": "ABC"})
    ingester.deliver("p.csv", pl.concat([named(rows[:60], "ZED"), rows[60:95]]))
    paid = rows.with_columns(adj_close=CLOSE * pl.when(ROW < 97).then(0.97).otherwise(1))
    assert ingester.deliver("p.csv", paid[85:]).errors == []
    assert_frame_equal(ingester.table("prices").select(paid.columns).sort("date"), paid)


@pytest.mark.parametrize("days", [[30], [59], [10, 30, 50], [30, 31]])
def test_the_new_name_corrects_the_old_names_days(ingester, rows, days):
    corrected = rows.with_columns(CLOSE * pl.when(ROW.is_in(days)).then(1.06).otherwise(1))
    for day in days:
        assert ingester.deliver(f"{day}.csv", corrected[day]).errors == []
    assert_frame_equal(ingester.closes(), corrected)
    doubled = corrected.with_columns(CLOSE * 2)
    assert ingester.deliver("window.csv", doubled[80:]).errors == []
    assert_frame_equal(ingester.closes(), doubled)


def test_a_mistyped_name_joins_a_history_that_was_rebased_before(ingester, walk):
    rows = walk(60, "low")
    ingester.deliver("a.csv", rows[:50].with_columns(CLOSE * 4))
    ingester.deliver("b.csv", pl.concat([rows[40:55], named(rows[55], "TYPO"), rows[56:]]))
    ingester.amend(renames={"TYPO": "low"})
    assert_frame_equal(ingester.closes(), rows)


def test_a_removal_under_a_middle_name_covers_the_first_names_rows(ingester, rows):
    day = rows["date"][20]
    ingester.amend(renames={"ZED": "ABC", "ABC": "NOW"}, removals=[("ABC", day, day)])
    assert_frame_equal(ingester.closes(), named(rows.filter(pl.col("date") != day), "NOW"))


def test_another_firm_under_the_old_name_overwrites_nothing(ingester, rows):
    result = ingester.deliver("other.csv", named(rows[99].with_columns(CLOSE * 3), "ZED"))
    assert '"ZED" and "ABC" are different series' in str(result.errors[0])
    assert_frame_equal(ingester.closes(), rows)


def test_a_rename_joins_two_downloads_on_the_newer_basis(ingester, walk):
    new = walk(symbol="META")
    old = new.with_columns(CLOSE * 4, symbol=pl.lit("FB"))
    ingester.deliver("old.csv", old[:40])
    ingester.deliver("new.csv", new[35:])
    assert ingester.amend(renames={"FB": "META"}) == Amended(moved=40)
    assert ingester.closes().equals(new)
    assert ingester.store.undo("run2") == Undone(removed=35, restored=40)
    assert ingester.closes().equals(pl.concat([old[:40], new[35:]]))


def test_deliveries_under_an_old_name_go_to_the_new_one(ingester, walk):
    ingester.amend(renames={"FB": "META"})
    rows = walk(symbol="FB")
    rows[5, "close"] = 0.0
    assert ingester.deliver("p.csv", rows).prices_added == 59
    assert ingester.store.symbols()["symbol"].to_list() == ["META"]
    assert ingester.store.non_positive(["META"]).rows() == [("META", rows["date"][5])]


def test_two_different_series_are_not_joined(ingester, walk):
    rows = pl.concat([walk(symbol="A"), walk(symbol="B", seed=1)])
    ingester.deliver("p.csv", rows)
    with pytest.raises(VolmillError, match='"A" and "B" are different series'):
        ingester.amend(renames={"A": "B"})
    assert ingester.closes().equals(rows)
    assert ingester.store.last_run() == "run1"


@pytest.mark.parametrize("days", [[3, 8, 12, 20, 41], [0, *range(2, 60, 3)]])
def test_scattered_corrections_under_the_new_name_cut_nothing_off(ingester, rows, days):
    wrong_by = 1.01 + ROW % 7 / 100 + ROW / 1000
    corrected = rows.with_columns(CLOSE * pl.when(ROW.is_in(days)).then(wrong_by).otherwise(1))
    assert ingester.deliver("fixes.csv", corrected[sorted(days)]).errors == []
    ingester.deliver("other.csv", named(rows[99].with_columns(CLOSE * 3), "ZED"))
    assert_frame_equal(ingester.closes(), corrected)


def test_the_old_name_still_corrects_its_days_in_a_rebuilt_store(ingester, rows):
    ingester.deliver("window.csv", rows[80:].with_columns(CLOSE / 2))
    ingester.rebuild_store()
    assert ingester.run("zed.csv", "abc.csv", "window.csv").errors == []
    corrected = rows.with_columns(CLOSE * pl.when(ROW == 30).then(1.06).otherwise(1))
    assert ingester.deliver("zed.csv", named(corrected[:60], "ZED")).errors == []
    assert_frame_equal(ingester.closes(), corrected.with_columns(CLOSE / 2))


def test_daily_files_alone_stay_on_the_basis_of_a_rebuilt_store(ingester, walk):
    rows = walk(15, "ZED")
    for day in range(10):
        ingester.write(f"prices/{day}.csv", rows[day].with_columns(CLOSE * 2))
    for window in rows[6:12], rows[11:]:
        ingester.write("prices/window.csv", window)
        ingester.run("prices")
    ingester.amend(renames={"ZED": "ABC"})
    ingester.rebuild_store()
    for reread in False, True:
        assert ingester.run("prices", reread=reread).errors == []
        assert_frame_equal(ingester.closes(), named(rows, "ABC"))
