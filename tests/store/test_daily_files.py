"""A file of one day cannot show its basis, yet stays on the stored one after a re-basing."""

import polars as pl
import pytest

ROW = pl.int_range(pl.len())
PRICES = pl.col("close", "adj_close")
LATE = 9  # the day whose file is missing


def raised(rows, day):
    return rows.with_columns(PRICES * pl.when(day == ROW).then(1.02).otherwise(1))


def check(ingester, right):
    """To the cent that the vendor rounds to."""
    stored = right.select("date").join(ingester.prices(), on="date", how="left")
    for name in "close", "adj_close":
        expected, found = right[name].to_list(), stored[name].to_list()
        assert found.pop(LATE) in (None, pytest.approx(expected.pop(LATE), abs=0.011))
        assert found == pytest.approx(expected, abs=0.011)


@pytest.fixture(params=[(2 / 3, 1.0), (1.0, 0.97), (2 / 3, 0.97)], ids=["split", "paid", "both"])
def versions(request, ingester, walk):
    """The prices as quoted and as they are now. The window that told of it has rolled on."""
    split, dividend = request.param
    quoted = walk(22, start=12.0).with_columns(pl.col("close").round(2))
    quoted = quoted.with_columns(adj_close="close")
    now = quoted.with_columns(PRICES * split)
    now = now.with_columns(pl.col("adj_close") * pl.when(ROW < 15).then(dividend).otherwise(1))
    now = now.with_columns(PRICES.round(2))
    ingester.write("prices/history.csv", quoted[:5])
    for day in {*range(5, 15)} - {LATE}:
        ingester.write(f"prices/{day}.csv", quoted[day])
    ingester.run("prices")
    for window in now[10:18], now[15:]:
        ingester.write("prices/window.csv", window)
        ingester.run("prices")
    return quoted, now


def test_reading_them_again_changes_nothing(ingester, versions):
    before = ingester.closes()
    result = ingester.run("prices", reread=True)
    assert (result.errors, result.prices_revised) == ([], 0)
    assert ingester.closes().equals(before)
    check(ingester, versions[1])


@pytest.mark.parametrize("setting", ['calendar = "XNYS"', 'date_format = "%Y-%m-%d"'])
def test_a_new_setting_leaves_them_on_the_stored_basis(ingester, versions, setting):
    (ingester.folder / "volmill.toml").write_text(f'[[sources]]\npath = "prices"\n{setting}')
    result = ingester.run()
    assert (result.errors, result.files_unchanged) == ([], 0)
    check(ingester, versions[1])


def test_a_mended_or_late_one_is_brought_onto_the_stored_basis(ingester, versions):
    quoted, now = versions
    assert ingester.deliver("prices/7.csv", raised(quoted, 7)[7]).prices_revised == 1
    assert ingester.deliver("prices/late.csv", quoted[LATE]).prices_added == 1
    check(ingester, raised(now, 7))


def test_corrections_apply_and_outlast_a_file_that_is_saved_again(ingester, versions):
    quoted, now = versions
    # The newest day has never been on the earlier basis, whatever its correction looks like.
    right = raised(now, 12).with_columns(PRICES * pl.when(ROW == 21).then(1.5).otherwise(1))
    assert ingester.deliver("prices/fix.csv", right[[12, 21]]).prices_revised == 2
    ingester.deliver("prices/12.csv", quoted[12].write_csv() + "\n")
    check(ingester, right)


@pytest.mark.parametrize("renames", [{}, {"AAA": "NOW"}])
def test_a_rebuilt_store_learns_their_basis_again(ingester, versions, renames):
    quoted, now = versions
    ingester.amend(renames=renames)
    ingester.rebuild_store()
    ingester.write("prices/7.csv", raised(quoted, 7)[7])
    result = ingester.run("prices")
    assert (result.errors, result.prices_revised) == ([], 1)
    check(ingester, raised(now, 7))
    assert ingester.run("prices", reread=True).prices_revised == 0
    check(ingester, raised(now, 7))
