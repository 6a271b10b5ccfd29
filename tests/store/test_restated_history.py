import itertools

import numpy as np
import polars as pl
import pytest

CLOSE, ADJUSTED = pl.col("close"), pl.col("adj_close")
ROW = pl.int_range(pl.len())


def scaled(rows, column, factor, before):
    return rows.with_columns(pl.col(column) * pl.when(before > ROW).then(factor).otherwise(1.0))


def same(left, right, rel=1e-12):
    np.testing.assert_allclose(left.to_numpy(), right.to_numpy(), rtol=rel)


@pytest.fixture
def old(walk):
    return walk().with_columns(adj_close=CLOSE)


@pytest.mark.parametrize("overlap", [1, 2, 5, 50])
def test_a_dividend_rebases_the_adjusted_history(ingester, old, overlap):
    new = scaled(old, "adj_close", 0.98, before=52)
    ingester.deliver("old.csv", old[:50])
    result = ingester.deliver("new.csv", new[50 - overlap :])
    assert (result.symbols_rebased, result.prices_revised, result.prices_added) == (1, 0, 10)
    same(ingester.prices()["adj_close", "close"], new["adj_close", "close"])
    same(ingester.table("prices")["adj_close"], new["adj_close"])


def test_downloads_that_share_no_day_join_without_a_false_return(ingester, old):
    new = scaled(old, "adj_close", 0.9, before=55)
    ingester.deliver("old.csv", old[:50])
    ingester.deliver("new.csv", new[50:])
    same(ingester.prices()["adj_close"], new["adj_close"])


def test_a_split_rebases_the_close_and_what_goes_with_it(ingester, walk):
    new = walk().with_columns(high=CLOSE * 1.01, low=CLOSE * 0.99, volume=4000.0)
    old = new.with_columns(pl.col("close", "high", "low") * 4, volume=1000.0)
    ingester.deliver("p.csv", old[:50])
    assert ingester.deliver("p.csv", new[45:]).prices_revised == 0
    columns = ["close", "high", "low", "volume"]
    same(ingester.prices()[columns], new[columns])


@pytest.mark.parametrize("factor", [0.995, 0.9, 1 / 3, 10.0])
@pytest.mark.parametrize("start", [4.0, 100.0])
def test_rounding_to_cents_hides_no_factor_and_makes_no_revision(ingester, walk, factor, start):
    exact = walk(300, start=start)
    new = exact.with_columns((CLOSE * factor).round(2))
    ingester.deliver("p.csv", exact[:290].with_columns(CLOSE.round(2)))
    result = ingester.deliver("p.csv", new[280:])
    assert (result.symbols_rebased, result.prices_revised, result.errors) == (1, 0, [])
    error = ingester.prices()["close"] - exact["close"] * factor
    assert error.abs().max() < 0.01 * max(1, factor)


def test_noise_changes_nothing(ingester, old):
    ingester.deliver("p.csv", old)
    noise = np.random.default_rng(1).normal(1, 1e-5, 60)
    ingester.deliver("p.csv", old.with_columns(ADJUSTED * noise))
    assert ingester.store.last_run() == "run1"


@pytest.mark.parametrize("row", [0, 30, 59])
@pytest.mark.parametrize("whole_file", [True, False])
def test_a_correction_replaces_one_price_and_is_recorded(ingester, old, row, whole_file):
    new = old.with_columns(pl.col("close", "adj_close") + 0.02 * (row == ROW))
    ingester.deliver("p.csv", old)
    result = ingester.deliver("fix.csv", new if whole_file else new[row])
    assert (result.prices_revised, result.symbols_rebased) == (1, 0)
    same(ingester.prices()["close"], new["close"])
    was, now, day = old["close"][row], new["close"][row], old["date"][row]
    assert ingester.table("price_revisions").rows() == [
        ("AAA", day, was, now, was, now, "fix.csv", "run2")
    ]


def test_a_correction_beside_a_rebasing_is_told_apart(ingester, old):
    new = scaled(old, "adj_close", 0.97, before=55)
    ingester.deliver("p.csv", old[:50].with_columns(pl.col("close", "adj_close") + (ROW == 49)))
    result = ingester.deliver("p.csv", new[42:])
    assert (result.symbols_rebased, result.prices_revised) == (1, 1)
    same(ingester.prices()["adj_close"], new["adj_close"])


def test_an_adjustment_made_days_late_reaches_up_to_the_ex_date(ingester, old):
    new = scaled(old, "adj_close", 0.95, before=47)
    ingester.deliver("p.csv", old[:50])
    assert ingester.deliver("p.csv", new[40:]).prices_revised == 1
    same(ingester.prices()["adj_close"], new["adj_close"])


@pytest.mark.parametrize("span", [(20, 26), (54, 60), (0, 6)])
def test_a_stretch_in_the_wrong_unit_is_corrected_not_rebased(ingester, walk, span):
    right = walk()
    wrong = ROW.is_between(*span, closed="left")
    ingester.deliver("p.csv", right.with_columns(CLOSE * pl.when(wrong).then(100).otherwise(1)))
    assert ingester.deliver("fix.csv", right.filter(wrong)).prices_revised == 6
    same(ingester.prices()["close"], right["close"])


def test_a_source_without_adjusted_closes_corrects_them_through_the_close(ingester, walk):
    ingester.deliver("p.csv", walk().with_columns(adj_close=CLOSE / 2))
    ingester.deliver("fix.csv", walk()[30].with_columns(close=110.0))
    assert ingester.prices()["adj_close"][30] == pytest.approx(55)


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("names", list(itertools.permutations(["a.csv", "b.csv"])))
def test_the_newer_download_prevails_in_any_order_and_for_good(ingester, old, names, together):
    new = scaled(old, "adj_close", 0.9, before=55)
    unfinished = old[:50].with_columns(pl.col("close", "adj_close") + (ROW == 49))
    ingester.write(f"prices/{names[0]}", unfinished)
    ingester.write(f"prices/{names[1]}", new[30:])
    for paths in [["prices"]] if together else [["prices/a.csv"], ["prices/b.csv"]]:
        assert ingester.run(*paths).errors == []
    same(ingester.prices()["adj_close"], new["adj_close"])
    ingester.deliver(f"prices/{names[0]}", unfinished.write_csv() + "\n")
    same(ingester.prices()["adj_close"], new["adj_close"])


def test_files_copied_together_are_ordered_by_how_far_they_reach(ingester, walk):
    ingester.write("prices/new.csv", walk()[30:])
    ingester.write("prices/old.csv", walk()[:50].with_columns(CLOSE + (ROW == 49)), age=0.999)
    ingester.run("prices")
    same(ingester.prices()["close"], walk()["close"])


def test_a_growing_file_does_not_undo_a_correction_made_in_another(ingester, walk):
    ingester.deliver("p.csv", walk()[:50])
    ingester.deliver("fix.csv", walk()[10].with_columns(close=99.0))
    for days in (55, 60):
        ingester.deliver("p.csv", walk()[:days])
        assert ingester.prices()["close"][10] == 99
    assert ingester.table("rejected_prices").select("line", "reason").rows() == [(12, "superseded")]
    ingester.deliver(
        "p.csv", walk().with_columns(pl.when(ROW == 10).then(98).otherwise(CLOSE).alias("close"))
    )
    assert ingester.prices()["close"][10] == 98


@pytest.mark.parametrize("start", [100.0, 400.0])
def test_another_series_is_refused_and_the_rest_of_its_file_is_not(ingester, walk, start):
    ingester.deliver("p.csv", walk())
    other = pl.concat([walk(70, seed=1, start=start), walk(70, "BBB", seed=2)])
    ingester.write("q.csv", other)
    for _ in range(2):
        (error,) = ingester.run("q.csv").errors
        assert 'q.csv: its "AAA" is another series than the "AAA" from p.csv' in str(error)
    same(ingester.prices("AAA")["close"], walk()["close"])
    assert ingester.prices("BBB").height == 70


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(
    ("first_row", "start"), [(0, 100.0), (45, 100.0), (49, 300.0), (50, 300.0)]
)
def test_files_of_one_name_never_merge_two_series(ingester, walk, first_row, start, together):
    ingester.write("prices/a/ACME.csv", walk()[:50].drop("symbol"))
    if not together:
        ingester.run("prices")
    ingester.write("prices/b/ACME.csv", walk(70, seed=1, start=start)[first_row:].drop("symbol"))
    for _ in range(2):
        (error,) = ingester.run("prices").errors
        assert "rename the file" in str(error)
    same(ingester.prices()["close"], walk()["close"][:50])


def test_files_of_one_name_that_continue_each_other_are_one_series(ingester, walk):
    ingester.write("prices/1/ACME.csv", walk()[:30].drop("symbol"))
    ingester.write("prices/2/ACME.csv", walk()[30:].drop("symbol"))
    assert ingester.run("prices").errors == []
    same(ingester.prices()["close"], walk()["close"])


def test_a_vendor_that_adjusts_otherwise_is_refused_where_joining_would_make_a_move(ingester, walk):
    as_traded = scaled(walk(120), "close", 4, before=30)
    ingester.deliver("traded.csv", as_traded.with_columns(adj_close=walk(120)["close"]))
    (error,) = ingester.deliver("other.csv", scaled(walk(100), "close", 0.8, before=50)).errors
    assert "adjusted differently" in str(error)
    same(ingester.prices()["adj_close"], walk(120)["close"])


@pytest.mark.parametrize("first_row", [0, 20])
def test_a_history_that_is_restated_in_several_steps_is_taken_whole(ingester, walk, first_row):
    new = scaled(scaled(walk(120), "close", 0.9, before=50), "close", 0.97, before=110)
    ingester.deliver("old.csv", walk(100))
    assert ingester.deliver("new.csv", new[first_row:]).errors == []
    same(ingester.prices()["close"], new["close"])


def test_daily_files_are_rebased_by_a_later_download_that_is_read_with_them(ingester, walk):
    rows = walk(30)
    for day in range(25):
        ingester.write(f"prices/{day:02}.csv", rows[day].with_columns(CLOSE * 2))
    ingester.write("prices/window.csv", rows[20:])
    assert ingester.run("prices").errors == []
    same(ingester.prices()["close"], rows["close"])


@pytest.mark.parametrize("one_by_one", [True, False])
def test_corrections_keep_the_basis_of_their_time_when_all_is_read(ingester, walk, one_by_one):
    first = walk()
    before = first.with_columns(CLOSE * pl.when(ROW == 10).then(1.02).otherwise(1))
    split = before.with_columns(CLOSE / 4)
    after = split.with_columns(CLOSE * pl.when(ROW == 20).then(0.97).otherwise(1))
    for number, rows in enumerate([first[:55], before[10], split[40:], after[20]]):
        ingester.write(f"prices/{number}.csv", rows)
        if one_by_one:
            ingester.run("prices")
    assert ingester.run("prices", reread=True).errors == []
    same(ingester.prices()["close"], after["close"])


def test_a_daily_file_that_is_mended_after_a_split_corrects_only_what_it_changed(ingester, walk):
    split, other = walk(), walk(symbol="BBB", seed=1)
    ingester.deliver("history.csv", pl.concat([split[:30], other[:30]]))
    ingester.deliver("day.csv", pl.concat([split[30], other[30].with_columns(CLOSE + 1)]))
    ingester.deliver("later.csv", split[31:50])
    ingester.deliver("window.csv", split[40:].with_columns(CLOSE / 2))
    assert ingester.deliver("day.csv", pl.concat([split[30], other[30]])).prices_revised == 1
    same(ingester.prices("AAA")["close"], split["close"] / 2)
    same(ingester.prices("BBB")["close"], other["close"][:31])


def test_a_price_that_was_halved_twice_can_be_corrected(ingester, walk):
    rows = walk()
    ingester.deliver("old.csv", rows[:40].with_columns(CLOSE * 2))
    ingester.deliver(
        "new.csv", rows[30:].with_columns(CLOSE / pl.when(ROW == 20).then(2).otherwise(1))
    )
    ingester.deliver("correction.csv", rows[50])
    same(ingester.prices()["close"], rows["close"])


@pytest.mark.parametrize("days", [3, 4, 5])
def test_a_few_days_that_were_split_and_corrected_can_be_read_again(ingester, walk, days):
    rows = walk()
    split = rows.with_columns(CLOSE / 2)
    final = split.with_columns(CLOSE * pl.when(ROW == 42).then(1.06).otherwise(1))
    for number, part in enumerate([rows[:40], rows[40 : 40 + days], split[30:], final[42]]):
        ingester.write(f"prices/{number}.csv", part)
        assert ingester.run("prices").errors == []
    assert ingester.run("prices", reread=True).errors == []
    same(ingester.prices()["close"], final["close"])
