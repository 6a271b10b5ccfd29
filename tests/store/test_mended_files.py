"""A file's new version takes back its wrong rows, and no others."""

from datetime import date

import polars as pl
import pytest

DATE, SYMBOL, CLOSE = pl.col("date"), pl.col("symbol"), pl.col("close")


@pytest.fixture(scope="module")
def book(walk):
    return pl.concat(walk(400, symbol, seed) for seed, symbol in enumerate("ABCD"))


@pytest.fixture(scope="module")
def days(book):
    return book["date"].unique().sort().to_list()


def row(symbol, day, close=100.0):
    return pl.DataFrame({"symbol": symbol, "date": day, "close": close})


def in_year(rows, symbol, day, year):
    mistyped = (symbol == SYMBOL) & (day == DATE)
    return rows.with_columns(date=pl.when(mistyped).then(day.replace(year=year)).otherwise(DATE))


def test_wrong_rows_of_a_growing_file_go_on_record(ingester, book, days):
    wrong = [
        row("A", date(2002, 5, 5)),
        row("B", date(2020, 6, 6)),  # a Saturday
        row("PHANTOM", days[-2]),
        row("D", days[-2].replace(year=2025)),
    ]
    ingester.deliver("p.csv", pl.concat([*wrong, book.filter(days[-1] > DATE)]))
    assert ingester.deliver("p.csv", book).prices_revised == 4
    assert ingester.closes().equals(book)
    assert ingester.store.symbols()["symbol"].to_list() == list("ABCD")
    revisions = ingester.table("price_revisions")
    assert revisions.select("symbol", "date", close="old_close").equals(
        pl.concat(wrong).sort("symbol")
    )
    assert revisions["new_close"].null_count() == 4


@pytest.mark.parametrize("earlier", ["history.csv", "today.csv"])
def test_a_price_that_a_mistyped_year_overwrote_comes_back(ingester, book, days, earlier):
    today = book.filter(days[-1] == DATE)
    ingester.deliver(earlier, book.filter(days[-2] > DATE))
    ingester.deliver("today.csv", book.filter(days[-2] == DATE))
    assert ingester.deliver("today.csv", in_year(today, "B", days[-1], 2020)).prices_revised == 1
    ingester.deliver("today.csv", today)
    assert ingester.closes().equals(book)


def test_a_price_comes_back_on_the_basis_that_its_symbol_has_since_got(ingester, book, days):
    rows = book.filter(symbol="A")
    halved = rows.with_columns(CLOSE / 2)
    ingester.deliver("rolling.csv", rows[:390])
    ingester.deliver("fix.csv", pl.concat([rows[100], row("A", days[101], 50.0), rows[102]]))
    ingester.deliver("rolling.csv", halved[380:])
    ingester.deliver("fix.csv", pl.concat([halved[100], halved[102]]))
    assert ingester.closes().equals(halved)


@pytest.mark.parametrize("factor", [1.0, 0.9], ids=["the rest was right", "all was wrong"])
@pytest.mark.parametrize("place", [0, 1], ids=["first", "last"])
def test_a_phantom_goes_when_the_days_file_is_replaced(ingester, book, days, factor, place):
    book = book.filter((SYMBOL != "D") | (days[-2] > DATE))
    today = book.filter(days[-1] == DATE)
    ingester.deliver("history.csv", book.filter(days[-1] > DATE))
    parts = [today.with_columns(CLOSE * factor)]
    parts.insert(place, row("D", days[-1]))
    for rows in pl.concat(parts), today:
        ingester.deliver("today.csv", rows)
    assert ingester.closes().equals(book)


@pytest.mark.parametrize("order", [("symbol", "date"), ("date", "symbol")])
@pytest.mark.parametrize("descending", [False, True])
def test_a_download_that_is_cut_short_erases_nothing(ingester, book, order, descending):
    rows = book.sort(order, descending=descending)
    for height in 1600, 1599, 1599, 1598, 1600, 1201, 1600, 3, 0:
        ingester.deliver("p.csv", rows[:height])
        assert ingester.closes().equals(book)


@pytest.mark.parametrize("window", [1, 2, 5])
def test_a_rolling_file_erases_nothing(ingester, book, days, window):
    """Not even as it drops a symbol, is cut short, or carries an old date for a while."""
    book = book.filter((SYMBOL != "B") | (days[-4] > DATE))
    ingester.deliver("p.csv", book.filter(days[-7] > DATE))
    for night in range(-7, 0):
        rows = book.filter(DATE.is_between(days[night - window + 1], days[night]))
        if night in (-6, -5):
            rows = pl.concat([book[3], rows])
        ingester.deliver("p.csv", rows.filter((SYMBOL != "B") | (night < -4)))
    ingester.deliver("p.csv", rows[:-1])
    assert ingester.closes().equals(book)


def test_a_row_that_became_unreadable_keeps_its_price(ingester, book):
    ingester.deliver("p.csv", book)
    ingester.deliver("p.csv", book.write_csv().replace(str(book["close"][9]), "0"))
    assert ingester.closes().equals(book)


def test_an_undone_withdrawal_is_not_made_again(ingester, book, days):
    ingester.deliver("p.csv", book[:399])
    ingester.deliver("p.csv", book[:399].filter(days[9] != DATE))
    assert ingester.store.undo("run1").restored == 1
    ingester.deliver("p.csv", book[:400].filter(days[9] != DATE))
    assert ingester.closes().equals(book[:400])


def test_a_corrected_bar_is_stored_and_outlasts_the_file_that_it_corrects(ingester, walk):
    rows = walk().with_columns(high=CLOSE + 1, volume=100.0)
    ingester.deliver("p.csv", rows[:50])
    rows[49, "volume"] = 900.0
    ingester.deliver("p.csv", rows[:55])
    ingester.deliver("fix.csv", rows[7].with_columns(high=200.0))
    ingester.deliver("p.csv", rows)
    rows[7, "high"] = 200.0
    assert ingester.prices().equals(rows)


def test_a_source_fails_while_none_of_its_files_has_given_a_row(ingester):
    ingester.write("prices/a.csv", "symbol,date,close\n")
    for _ in range(2):
        (error,) = ingester.run("prices").errors
        assert "a header but no prices" in str(error)
    ingester.write("prices/b.csv", "symbol,date,close\nA,2020-01-02,10\n")
    assert ingester.run("prices").errors == []
    ingester.write("volmill.toml", '[[sources]]\npath = "prices"\nfilter = { symbol = "Q" }\n')
    (error,) = ingester.run().errors
    assert "Check filter" in str(error)
    assert ingester.closes().height == 1
