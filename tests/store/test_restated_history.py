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
def test_a_dividend_rebases_the_adjusted_history(desk, old, overlap):
    new = scaled(old, "adj_close", 0.98, before=52)
    desk.deliver("old.csv", old[:50])
    version = desk.store.version()
    result = desk.deliver("new.csv", new[50 - overlap :])
    assert (result.symbols_rebased, result.prices_revised, result.prices_added) == (1, 0, 10)
    same(desk.prices()["adj_close", "close"], new["adj_close", "close"])
    same(desk.table("prices")["adj_close"], new["adj_close"])
    assert desk.store.changes(version).rows() == [("AAA", old["date"][50])]


def test_downloads_that_share_no_day_join_without_a_false_return(desk, old):
    new = scaled(old, "adj_close", 0.9, before=55)
    desk.deliver("old.csv", old[:50])
    desk.deliver("new.csv", new[50:])
    same(desk.prices()["adj_close"], new["adj_close"])


def test_a_split_rebases_the_close_and_what_goes_with_it(desk, walk):
    new = walk().with_columns(high=CLOSE * 1.01, low=CLOSE * 0.99, volume=4000.0)
    old = new.with_columns(pl.col("close", "high", "low") * 4, volume=1000.0)
    desk.deliver("p.csv", old[:50])
    assert desk.deliver("p.csv", new[45:]).prices_revised == 0
    columns = ["close", "high", "low", "volume"]
    same(desk.prices()[columns], new[columns])


@pytest.mark.parametrize("factor", [0.995, 0.9, 1 / 3, 10.0])
@pytest.mark.parametrize("start", [4.0, 100.0])
def test_rounding_to_cents_hides_no_factor_and_makes_no_revision(desk, walk, factor, start):
    exact = walk(300, start=start)
    new = exact.with_columns((CLOSE * factor).round(2))
    desk.deliver("p.csv", exact[:290].with_columns(CLOSE.round(2)))
    result = desk.deliver("p.csv", new[280:])
    assert (result.symbols_rebased, result.prices_revised, result.errors) == (1, 0, [])
    error = desk.prices()["close"] - exact["close"] * factor
    assert error.abs().max() < 0.01 * max(1, factor)


def test_noise_changes_nothing(desk, old):
    desk.deliver("p.csv", old)
    version = desk.store.version()
    noise = np.random.default_rng(1).normal(1, 1e-5, 60)
    desk.deliver("p.csv", old.with_columns(ADJUSTED * noise))
    assert desk.store.version() == version


@pytest.mark.parametrize("row", [0, 30, 59])
@pytest.mark.parametrize("whole_file", [True, False])
def test_a_correction_replaces_one_price_and_is_recorded(desk, old, row, whole_file):
    new = old.with_columns(pl.col("close", "adj_close") + 0.02 * (row == ROW))
    desk.deliver("p.csv", old)
    version = desk.store.version()
    result = desk.deliver("fix.csv", new if whole_file else new[row])
    assert (result.prices_revised, result.symbols_rebased) == (1, 0)
    same(desk.prices()["close"], new["close"])
    was, now, day = old["close"][row], new["close"][row], old["date"][row]
    assert desk.table("price_revisions").rows() == [
        ("AAA", day, was, now, was, now, "fix.csv", "run2")
    ]
    assert desk.store.changes(version).rows() == [("AAA", day)]


def test_a_correction_beside_a_rebasing_is_told_apart(desk, old):
    new = scaled(old, "adj_close", 0.97, before=55)
    desk.deliver("p.csv", old[:50].with_columns(pl.col("close", "adj_close") + (ROW == 49)))
    result = desk.deliver("p.csv", new[42:])
    assert (result.symbols_rebased, result.prices_revised) == (1, 1)
    same(desk.prices()["adj_close"], new["adj_close"])


def test_an_adjustment_made_days_late_changes_the_return_of_the_ex_date(desk, old):
    new = scaled(old, "adj_close", 0.95, before=47)
    desk.deliver("p.csv", old[:50])
    version = desk.store.version()
    assert desk.deliver("p.csv", new[40:]).prices_revised == 1
    same(desk.prices()["adj_close"], new["adj_close"])
    assert desk.store.changes(version).rows() == [("AAA", old["date"][47])]


@pytest.mark.parametrize("span", [(20, 26), (54, 60), (0, 6)])
def test_a_stretch_in_the_wrong_unit_is_corrected_not_rebased(desk, walk, span):
    right = walk()
    wrong = ROW.is_between(*span, closed="left")
    desk.deliver("p.csv", right.with_columns(CLOSE * pl.when(wrong).then(100).otherwise(1)))
    assert desk.deliver("fix.csv", right.filter(wrong)).prices_revised == 6
    same(desk.prices()["close"], right["close"])


def test_a_source_without_adjusted_closes_corrects_them_through_the_close(desk, walk):
    desk.deliver("p.csv", walk().with_columns(adj_close=CLOSE / 2))
    desk.deliver("fix.csv", walk()[30].with_columns(close=110.0))
    assert desk.prices()["adj_close"][30] == pytest.approx(55)


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("names", list(itertools.permutations(["a.csv", "b.csv"])))
def test_the_newer_download_prevails_in_any_order_and_for_good(desk, old, names, together):
    new = scaled(old, "adj_close", 0.9, before=55)
    unfinished = old[:50].with_columns(pl.col("close", "adj_close") + (ROW == 49))
    desk.write(f"prices/{names[0]}", unfinished)
    desk.write(f"prices/{names[1]}", new[30:])
    for paths in [["prices"]] if together else [["prices/a.csv"], ["prices/b.csv"]]:
        assert desk.run(*paths).errors == []
    same(desk.prices()["adj_close"], new["adj_close"])
    desk.deliver(f"prices/{names[0]}", unfinished.write_csv() + "\n")
    same(desk.prices()["adj_close"], new["adj_close"])


def test_files_copied_together_are_ordered_by_how_far_they_reach(desk, walk):
    desk.write("prices/new.csv", walk()[30:])
    desk.write("prices/old.csv", walk()[:50].with_columns(CLOSE + (ROW == 49)), age=0.999)
    desk.run("prices")
    same(desk.prices()["close"], walk()["close"])


def test_a_growing_file_does_not_undo_a_correction_made_in_another(desk, walk):
    desk.deliver("p.csv", walk()[:50])
    desk.deliver("fix.csv", walk()[10].with_columns(close=99.0))
    for days in (55, 60):
        desk.deliver("p.csv", walk()[:days])
        assert desk.prices()["close"][10] == 99
    assert desk.table("rejected_prices").select("line", "reason").rows() == [(12, "superseded")]
    desk.deliver(
        "p.csv", walk().with_columns(pl.when(ROW == 10).then(98).otherwise(CLOSE).alias("close"))
    )
    assert desk.prices()["close"][10] == 98


@pytest.mark.parametrize("start", [100.0, 400.0])
def test_another_series_is_refused_and_the_rest_of_its_file_is_not(desk, walk, start):
    desk.deliver("p.csv", walk())
    other = pl.concat([walk(70, seed=1, start=start), walk(70, "BBB", seed=2)])
    desk.write("q.csv", other)
    for _ in range(2):
        (error,) = desk.run("q.csv").errors
        assert 'q.csv: its "AAA" is another series than the "AAA" from p.csv' in str(error)
    same(desk.prices("AAA")["close"], walk()["close"])
    assert desk.prices("BBB").height == 70


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(
    ("first_row", "start"), [(0, 100.0), (45, 100.0), (49, 300.0), (50, 300.0)]
)
def test_files_of_one_name_never_merge_two_series(desk, walk, first_row, start, together):
    desk.write("prices/a/ACME.csv", walk()[:50].drop("symbol"))
    if not together:
        desk.run("prices")
    desk.write("prices/b/ACME.csv", walk(70, seed=1, start=start)[first_row:].drop("symbol"))
    for _ in range(2):
        (error,) = desk.run("prices").errors
        assert "rename the file" in str(error)
    same(desk.prices()["close"], walk()["close"][:50])


def test_files_of_one_name_that_continue_each_other_are_one_series(desk, walk):
    desk.write("prices/1/ACME.csv", walk()[:30].drop("symbol"))
    desk.write("prices/2/ACME.csv", walk()[30:].drop("symbol"))
    assert desk.run("prices").errors == []
    same(desk.prices()["close"], walk()["close"])


def test_a_vendor_that_adjusts_otherwise_is_refused_where_joining_would_make_a_move(desk, walk):
    as_traded = scaled(walk(120), "close", 4, before=30)
    desk.deliver("traded.csv", as_traded.with_columns(adj_close=walk(120)["close"]))
    (error,) = desk.deliver("other.csv", scaled(walk(100), "close", 0.8, before=50)).errors
    assert "adjusted differently" in str(error)
    same(desk.prices()["adj_close"], walk(120)["close"])


@pytest.mark.parametrize("first_row", [0, 20])
def test_a_history_that_is_restated_in_several_steps_is_taken_whole(desk, walk, first_row):
    new = scaled(scaled(walk(120), "close", 0.9, before=50), "close", 0.97, before=110)
    desk.deliver("old.csv", walk(100))
    assert desk.deliver("new.csv", new[first_row:]).errors == []
    same(desk.prices()["close"], new["close"])
