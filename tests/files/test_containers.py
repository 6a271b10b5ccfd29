import gzip
import io
import zipfile
from datetime import date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import polars as pl
import pytest
import xlsxwriter

from schemas.delivery import RAW_PRICES
from schemas.errors import VolmillError
from schemas.settings.file_format import FileFormat
from sources.files.paths import find_files
from sources.files.reader import read_files, read_frame, read_reply

CSV = "Date,Close\n2024-01-15,10.5\n"
DAY = date(2024, 1, 15)
ACME = [("ACME", "2024-01-15", 10.5)]


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def workbook(sheets, corner=(0, 0)):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for line, row in enumerate(rows):
                sheet.write_row(corner[0] + line, corner[1], row)
    return content.getvalue()


def parquet(**columns):
    content = io.BytesIO()
    pl.DataFrame(columns).write_parquet(content)
    return content.getvalue()


SHEET = [["Date", "Last Price"], [DAY, 10.5]]
CONTAINERS = {
    "ACME.csv.gz": gzip.compress(CSV.encode()),
    "all.zip": zipped(
        {"a/ACME.csv": CSV, "README.txt": "Hi", "__MACOSX/._A.csv": "x", "B.txt": ""}
    ),
    "book.zip": zipped({"ACME.xlsx": workbook({"Sheet1": SHEET})}),
    "ACME.xlsx": workbook({"About": [["Made by us"], ["Date", "Author"]], "Prices": SHEET}),
    "ACME.parquet": parquet(date=[DAY], close=[10.5], tags=[["a"]]),
    "wide.parquet": parquet(ACME=[10.5], BOLT=[float("nan")], __index_level_0__=[DAY]),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_containers(prices, name):
    assert prices(CONTAINERS[name], name) == ACME


@pytest.mark.parametrize("name", CONTAINERS)
def test_a_truncated_container_gets_a_message(read, name):
    with pytest.raises(VolmillError, match=name):
        read(CONTAINERS[name][:-12], name)


def test_a_terminal_export(read):
    titles = [["Security", "ACME US Equity"], ["Start Date", DAY], ["Period", "D"], []]
    rows = [
        ["Date", "PX_LAST", "PX_VOLUME"],
        [DAY, 1.23456789012e-7, 5],
        [date(2024, 1, 2), 1.125, 6],
    ]
    rows.append([date(2024, 1, 1), "#N/A N/A", "#N/A N/A"])
    found = read(workbook({"Worksheet": titles + rows}, corner=(2, 1)), "grid1.xlsx")
    assert found.select("line", "symbol", "date", "close").rows() == [
        (8, "ACME US Equity", DAY, 1.23456789012e-7),
        (9, "ACME US Equity", date(2024, 1, 2), 1.125),
    ]


def test_a_sheet_for_each_symbol(prices):
    assert [row[0] for row in prices(workbook({"A": SHEET, "B": SHEET}), "all.xlsx")] == ["A", "B"]


def test_unlike_sheets_need_the_setting(prices):
    book = workbook(
        {"Returns": [["Date", "ACME"], [DAY, 0.01]], "Levels": [["Date", "ACME"], [DAY, 10.5]]}
    )
    with pytest.raises(VolmillError, match='sheet = "Returns" or "Levels"'):
        prices(book, "all.xlsx")
    assert prices(book, "all.xlsx", sheet="levels") == prices(book, "all.xlsx", sheet=2) == ACME


def test_typed_frames():
    midnight = datetime(2024, 1, 15, tzinfo=ZoneInfo("Asia/Kolkata"))
    frame = pl.DataFrame({"ticker": [7203], "ts": [midnight], "close": [Decimal("10.10")]})
    (rows,) = read_frame(frame, "query", FileFormat()).chunks
    assert rows.rows() == [("query", 1, "7203", DAY, 10.1, None, None)]
    assert all(RAW_PRICES[name] == dtype for name, dtype in rows.schema.items())
    assert not read_frame(frame.clear(), "query", FileFormat()).chunks


def test_typed_dates_out_of_range_are_rejected_rows():
    days = pl.Series([19737, 3_000_000, -700_000, 2**31 - 1], dtype=pl.Int32).cast(pl.Date)
    (rows,) = read_frame(pl.DataFrame({"date": days, "A": [1.5] * 4}), "q", FileFormat()).chunks
    assert rows.select("date", "problem").rows() == [(DAY, None), *[(None, "bad_date")] * 3]


def test_replies():
    (rows,) = read_reply(CSV.encode(), "url", FileFormat(symbol="X")).chunks
    assert rows.select("origin", "symbol", "close").rows() == [("url", "X", 10.5)]
    for reply in (b"", b"<html><body>2024-01-15,3", b'{"error": "limit"}', b"No data"):
        with pytest.raises(VolmillError, match="url"):
            read_reply(reply, "url", FileFormat(symbol="X"))


def test_limits(read):
    swollen = CSV + "2024-01-15,10.5\n" * 4_000_000
    far_off = workbook({"Sheet1": [[1]]}, corner=(1_000_000, 16_000))
    for name, content, limit in [
        ("a.zip", zipped({"a.csv": swollen}), "200 times"),
        ("a.gz", gzip.compress(swollen.encode(), 6), "200 times"),
        ("a.csv", "Date" + ",A" * 50_000, "50,000 columns"),
        ("a.csv", CSV + "9" * 2_000_001, "characters in a line"),
        (
            "a.csv",
            "Date" + "".join(f",S{n}" for n in range(999)) + "\n2024-01-15,1" * 40_000,
            "shorter",
        ),
        ("a.xlsx", far_off, "cells in a sheet"),
    ]:
        with pytest.raises(VolmillError, match=limit):
            read(content, name)


def test_a_bad_file_costs_the_others_nothing(write, tmp_path):
    paths = [write("A.csv", CSV), write("B.csv", "Date,Close\n01/02/2024,1\n"), write("C.csv", CSV)]
    bad, gone, good = read_files([*paths, tmp_path / "D.csv"], FileFormat(), tmp_path)
    assert (str(bad)[:6], str(gone)[:6]) == ("B.csv:", "D.csv:")
    assert good.paths == (paths[0], paths[2])
    assert good.guessed_symbols == {"A", "C"}
    assert pl.concat(good.chunks)["origin"].to_list() == ["A.csv", "C.csv"]


def test_files_that_may_contradict_each_other_come_apart(write, tmp_path):
    def groups(*paths):
        return [len(delivery.paths) for delivery in read_files(paths, FileFormat(), tmp_path)]

    days = [write(f"{n}.csv", f"symbol,date,close\nA,2024-01-1{n // 2},1\n") for n in range(4)]
    assert groups(days[0], days[2]) == [2]
    assert groups(days[0], days[1]) == [1, 1]
    assert groups(write("A.csv", CSV), write("A (1).csv", CSV.replace("15", "16"))) == [1, 1]


def test_finding_files(write, tmp_path):
    wanted = [write(name, CSV) for name in ("p/a.csv", "p/deep/b.CSV", "p/x[1].txt")]
    for name in ("p/.c.csv", "p/~$d.xlsx", "p/e.pdf", "p/README.txt", ".venv/f.csv"):
        write(name, CSV)
    for name in ("decisions.csv", "report/g.csv", "data/results/current/prices/h.parquet"):
        write(name, CSV)
    own = write("data/mine.csv", CSV)
    assert find_files(".", tmp_path) == find_files("**/*", tmp_path) == wanted
    assert find_files(f"{tmp_path}/p/*.csv", tmp_path) == wanted[:1]
    assert find_files("p/x[1].txt", tmp_path) == wanted[2:]
    assert find_files("data", tmp_path) == find_files("data/*.csv", tmp_path) == [own]
    with pytest.raises(VolmillError, match="no price file"):
        find_files("q/*.csv", tmp_path)
