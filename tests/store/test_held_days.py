from datetime import date

import polars as pl
import pytest

DATE, CLOSE = pl.col("date"), pl.col("close")
TODAY = date(2020, 3, 25)


@pytest.fixture(scope="module")
def book(walk):
    return pl.concat(walk(62, f"S{seed}", seed) for seed in range(8))


def resent(book, day, on=TODAY):
    return book.filter(day == DATE).with_columns(date=on)


@pytest.mark.parametrize(
    ("day", "factor", "words"),
    [(24, 1, "repeat those of an earlier day"), (4, 1, "repeat"), (24, 0, "are zeros")],
)
def test_a_wrong_day_fails_until_its_file_is_mended(ingester, book, day, factor, words):
    history = book.filter(DATE < TODAY)
    ingester.write("prices/history.csv", history)
    ingester.write(
        "prices/today.csv", resent(book, date(2020, 3, day)).with_columns(CLOSE * factor)
    )
    for _ in range(2):
        (error,) = ingester.run("prices").errors
        assert f"prices/today.csv: the 8 prices of 2020-03-25 {words}" in str(error)
        assert ("--reread" in str(error), error.exit_status) == (True, 1)
    assert ingester.closes().equals(history)
    assert ingester.deliver("prices/today.csv", book.filter(DATE == TODAY)).errors == []
    assert ingester.closes().equals(book.filter(DATE <= TODAY))


def test_a_held_day_stays_out_of_a_growing_file_until_it_is_read_again(ingester, book):
    rows = pl.concat([book.filter(DATE != TODAY), resent(book, date(2020, 3, 24))])
    assert len(ingester.deliver("p.csv", rows.filter(DATE <= TODAY)).errors) == 1
    assert ingester.deliver("p.csv", rows).errors == []
    assert ingester.closes().equals(book.filter(DATE != TODAY))
    assert ingester.run("p.csv", reread=True).prices_added == 8


def test_a_hold_that_was_lifted_stays_lifted(ingester, book):
    rows = pl.concat([book.filter(DATE < TODAY), resent(book, date(2020, 3, 24))])
    ingester.deliver("p.csv", rows)
    assert ingester.run("p.csv", reread=True).errors == []
    assert ingester.deliver("p.csv", rows.write_csv() + "\n").errors == []


@pytest.mark.parametrize("case", ["crash", "pegged", "small", "filled", "holiday"])
def test_a_day_that_may_be_real_passes(ingester, book, case):
    before, copy = book.filter(DATE < TODAY), resent(book, date(2020, 3, 24))
    parts = {
        "crash": [before, copy.with_columns(CLOSE * 0.8)],
        "pegged": [book.with_columns(close=7.75)],
        "small": [each.filter(pl.col("symbol") < "S3") for each in (before, copy)],
        "filled": [book.filter(DATE != TODAY), copy],
        "holiday": [
            book.filter(date(2020, 2, 17) > DATE),
            resent(book, date(2020, 2, 14), on=date(2020, 2, 17)),
        ],
    }[case]
    calendar = 'calendar = "XNYS"' * (case == "holiday")
    ingester.write("volmill.toml", f'[[sources]]\npath = "p.csv"\n{calendar}')
    result = ingester.deliver("p.csv", pl.concat(parts))
    assert (result.errors, result.rows_rejected) == ([], 0)


def test_a_negative_adjusted_close_does_not_cost_the_close(ingester):
    ingester.deliver("A.csv", "date,close,adj_close\n2020-01-02,10,-3\n2020-01-03,11,11\n")
    assert ingester.table("prices").select("close", "adj_close").rows() == [(10, None), (11, 11)]


@pytest.mark.parametrize(("factor", "split", "refused"), [(1.2, 1, 1), (1.01, 1, 0), (0.5, 2, 0)])
def test_a_series_that_shares_one_day_must_meet_the_stored_one(
    ingester, walk, factor, split, refused
):
    ingester.deliver("p.csv", walk()[:50])
    rows = walk()[49:].with_columns(
        CLOSE * factor, split=pl.when(pl.int_range(11) == 3).then(split)
    )
    assert len(ingester.deliver("q.csv", rows).errors) == refused
    assert ingester.closes().height == (50 if refused else 60)
