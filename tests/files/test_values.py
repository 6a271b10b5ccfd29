from datetime import date, timedelta

import polars as pl
import pytest

from schemas.errors import VolmillError
from sources.files.side_tables import read_cells
from sources.files.values.dates import parse_dates
from sources.files.values.numbers import parse_numbers

DAYS = [date(2023, 12, 29), date(2024, 1, 2), date(2024, 1, 15)]


def table(dates, closes=None):
    closes = closes or ["10"] * len(dates)
    return "Date;Close\n" + "".join(f"{d};{c}\n" for d, c in zip(dates, closes, strict=True))


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y/%m/%d", "%Y%m%d", "%Y.%m.%d", "%Y年%m月%d日", "%Y%m%d160000"),
        *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y", "%d-%m-%Y %H:%M", "%m/%d/%Y 4:00 PM"),
        *("%d-%b-%y", "%d%b%Y", "%b %d, %Y", "%d %B %Y", "%A, %B %d, %Y", "%Y-%b-%d"),
        *("%Y-%m-%d 00:00:00+05:30", "%Y-%m-%dT23:30:00-08:00", "%Y-%m-%dT23:59:59.999Z"),
        *("%Y-%m-%d 00:00:00 UTC", "%a, %d %b %Y 16:00:00 GMT"),
    ],
)
def test_date_spellings(read, spelling):
    assert read(table([day.strftime(spelling) for day in DAYS]))["date"].to_list() == DAYS


@pytest.mark.parametrize(
    "cells",
    [
        ["1703808000", "1704153600", "1705276800"],
        ["1703808000.0", "1704153600000", "1705276800000000"],
        ["45289", "45293", "45306"],
        ["29. Dez. 2023", "2 janv. 2024", "15 de enero de 2024"],
        ["2023-12-29", "2024-01-02 00:00:00", "1/15/2024"],
    ],
)
def test_counted_foreign_and_mixed_dates(read, cells):
    assert read(table(cells))["date"].to_list() == DAYS


def test_epoch_times_at_an_eastern_midnight_keep_their_weekday(read):
    offsets = [0, 1, 2, 3, 4, 7, 8]
    monday_in_tokyo = 1704639600  # 2024-01-08 00:00 +09:00
    rows = read(table([monday_in_tokyo + 86400 * offset for offset in offsets]))
    assert rows["date"].to_list() == [date(2024, 1, 8 + offset) for offset in offsets]


def test_old_dates(read):
    assert read(table(["01/30/62", "01/31/62"]))["date"][0] == date(1962, 1, 30)
    days = read(
        table([-86400000, 0, 86400000, 946684800000, 946771200000, 946857600000, 946944000000])
    )["date"].cast(pl.String)
    assert days.head(4).to_list() == ["1969-12-31", "1970-01-01", "1970-01-02", "2000-01-01"]


@pytest.mark.parametrize(
    ("cells", "date_format", "first"),
    [
        (["01/02/2024", "02/02/2024"], "%d/%m/%Y", date(2024, 2, 1)),
        (["01/02/2024", "01/03/2024"], "%m/%d/%Y", date(2024, 1, 2)),
        (["24-01-15", "24-01-16"], "%y-%m-%d", date(2024, 1, 15)),
        (["13/01/2024", "01/14/2024"], "%d/%m/%Y", date(2024, 1, 13)),
    ],
)
def test_doubtful_dates_need_their_format(read, cells, date_format, first):
    with pytest.raises(VolmillError, match=f"date_format = .*{date_format}"):
        read(table(cells))
    assert read(table(cells), date_format=date_format)["date"][0] == first


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234.5", "$12.25", "1,23,456.75", "1.5e2"], [1234.5, 12.25, 123456.75, 150]),
        (["1.234,5", "12,25 €", "R$ 1.234", "1\u00a0234,5"], [1234.5, 12.25, 1234, 1234.5]),
        (["1'234.5", "(2.5)", "\u22123.5", "-$4.5", "USD 5"], [1234.5, -2.5, -3.5, -4.5, 5]),
        (["119.380", "1.119.380"], [119380, 1119380]),
        (["119.380", "0.380"], [119.38, 0.38]),
        (["1,234", "1,5"], [1.234, 1.5]),
        (["1.5", "1,5", "2.5", "1.2.3", "12abc", "3.5"], [1.5, None, 2.5, None, None, 3.5]),
    ],
)
def test_number_spellings(read, cells, numbers):
    assert read(table(["2024-01-15"] * len(cells), cells))["close"].to_list() == numbers


@pytest.mark.parametrize(
    ("cell", "dot", "comma"), [("119.380", 119.38, 119380), ("1,234", 1234, 1.234)]
)
def test_a_doubtful_mark_needs_its_setting(read, cell, dot, comma):
    content = table(["2024-01-15"], [cell])
    with pytest.raises(VolmillError, match="Set decimal"):
        read(content)
    assert read(content, decimal=".")["close"][0] == dot
    assert read(content, decimal=",")["close"][0] == comma


def test_other_columns_settle_the_mark(read):
    assert read('Date,Price,Vol.\n2024-01-15,"119.380","8,73M"\n')["close"][0] == 119380
    assert read('Date,Price,Vol.\n2024-01-15,"71,200","8.73M"\n')["close"][0] == 71200


def test_bare_numbers_between_commas_have_a_decimal_point(read):
    assert read("Date,Close\n2024-01-15,119.380\n")["close"][0] == 119.38


def test_the_last_line_of_a_streamed_file_settles_its_first(read, small_blocks):
    rows = read(table(["01/02/2024"] * 200 + ["13/02/2024"], ["119.380"] * 200 + ["119,5"]))
    assert rows.select("date", "close").row(0) == (date(2024, 2, 1), 119380)
    assert rows["line"].to_list() == list(range(2, 203))


def test_a_mark_that_changes_late_in_a_streamed_file_is_refused(read, small_blocks):
    with pytest.raises(VolmillError, match="decimal"):
        read(table(["2024-01-15"] * 200, ["1.5"] * 100 + ["1,5"] * 100))


def test_a_day_file_learns_its_date_order_only_from_files_named_like_it(read, write):
    write("days/other.csv", table(["02/13/2024"]))
    write("days/eod_01.csv", table(["01/02/2024"]))
    with pytest.raises(VolmillError, match="date_format"):
        read(name="days/eod_01.csv")
    write("days/eod_13.csv", table(["13/02/2024"]))
    assert read(name="days/eod_01.csv")["date"][0] == date(2024, 2, 1)


FAULTS = {
    "A,2024-01-15,1,234.5,7": "ragged_row",
    "A,2024-01-15,7": "ragged_row",
    'A,2024-01-15,"10.5,7': "ragged_row",
    'A,2024-01-15,10.5,"7': "ragged_row",
    "garbage": "ragged_row",
    "A,2024-02-30,10.5,7": "bad_date",
    "A,24,10.5,7": "bad_date",
    "A,,10.5,7": "bad_date",
    "A,2024-01-15,1O.5,7": "bad_number",
    "A,2024-01-15,#VALUE!,7": "bad_number",
    ",2024-01-15,10.5,7": "missing_symbol",
    "A,2024-01-15,0,7": None,
    "A,2024-01-15,inf,7": None,
    "A,2999-01-15,10.5,7": None,
}


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("place", [0, 17, 40])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_row_keeps_its_line_and_text_and_harms_no_other(
    read, request, fault, place, streamed
):
    if streamed:
        request.getfixturevalue("small_blocks")
    lines = [f"B,{date(2023, 1, 1) + timedelta(n)},{n + 0.5},7" for n in range(41)]
    lines.insert(place, fault)
    rows = read("Title\n\nSymbol,Date,Close,Volume\n" + "\n".join(lines))
    marked = rows.filter(pl.col("text").is_not_null())
    assert marked.select("line", "text", "problem").rows() == [(place + 4, fault, FAULTS[fault])]
    assert rows.filter(symbol="B")["close"].to_list() == [n + 0.5 for n in range(41)]


def test_two_stray_quotes_do_not_swallow_the_rows_between(read):
    rows = read('Date,Close\n2024-01-10,"1\n2024-01-11,2\n2024-01-12,3"\n2024-01-13,4\n')
    assert rows["line"].to_list() == [2, 3, 4, 5]
    assert rows.filter(pl.col("problem").is_null())["close"].to_list() == [2, 4]


@pytest.mark.parametrize("last", ["2024-01-", "2024-13-45,3", ",3", "soon,3"])
def test_a_broken_last_row_is_no_footer(read, last):
    assert read(f"Date,Close\n2024-01-10,1\n2024-01-11,2\n{last}")["problem"].count() == 1


def test_a_bad_cell_in_a_wide_table_costs_one_price(read):
    rows = read("Date,A,B\n2024-01-10,1,x2\n2024-01-11,3,4\n2024-01-12,5,6,7\n")
    assert rows.drop_nulls("problem").select("line", "symbol", "problem").sort("line").rows() == [
        (2, "B", "bad_number"),
        (4, None, "ragged_row"),
    ]
    assert rows.filter(pl.col("problem").is_null())["close"].to_list() == [1, 3, 4]


def test_side_files(write):
    content = (
        "\ufeffMy splits\n\nSymbol; Ex Date ;Split;Note\n0700;15.01.2024;1,5\n\nNA;02.01.2024;2;a\n"
    )
    cells = read_cells(write("actions.csv", content))
    assert cells.columns == ["line", "symbol", "ex_date", "split", "note"]
    assert cells.select("line", "symbol", "note").rows() == [(4, "0700", None), (6, "NA", "a")]
    assert parse_dates(cells["ex_date"]).to_list() == [date(2024, 1, 15), date(2024, 1, 2)]
    assert parse_numbers(cells["split"]).to_list() == [1.5, 2]
    assert read_cells(write("none.csv", "symbol,date\n")).shape == (0, 3)
    with pytest.raises(VolmillError, match="line 2"):
        read_cells(write("long.csv", "symbol,date,split\nA,2024-01-15,1,5\n"))
