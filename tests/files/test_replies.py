"""JSON rows, the ECB's CSV, and tables with no rows."""

import json

import pytest

from schemas.errors import VolmillError
from schemas.settings.file_format import FileFormat
from sources.files.paths import find_files
from sources.files.reader import read_files, read_reply

ECB = (
    "KEY,FREQ,CURRENCY,CURRENCY_DENOM,EXR_TYPE,EXR_SUFFIX,TIME_PERIOD,OBS_VALUE,OBS_STATUS,"
    "OBS_CONF,OBS_PRE_BREAK,OBS_COM,TIME_FORMAT,DECIMALS,SOURCE_AGENCY,TITLE_COMPL,UNIT,UNIT_MULT\n"
)


def ecb_row(currency, day, rate):
    key = f"EXR.D.{currency}.EUR.SP00.A,D,{currency},EUR,SP00,A"
    return f'{key},{day},{rate},A,F,,,P1D,4,4F0,"Reference rate, 2.15 pm",{currency},0\n'


def test_the_ecbs_series_are_named_by_their_key_or_the_setting(prices):
    dollar = ecb_row("USD", "2024-01-01", "") + ecb_row("USD", "2024-01-02", 1.125)
    assert prices(ECB + dollar, symbol="EURUSD") == [("EURUSD", "2024-01-02", 1.125)]
    assert prices(ECB + dollar + ecb_row("JPY", "2024-01-02", 150.5)) == [
        ("EXR.D.JPY.EUR.SP00.A", "2024-01-02", 150.5),
        ("EXR.D.USD.EUR.SP00.A", "2024-01-02", 1.125),
    ]


def test_json_objects_go_through_the_column_logic(read):
    rows = [
        {"ticker": "0700", "date": "2024-01-15T00:00:00.000Z", "close": 119.381, "tags": [1]},
        {"date": "2024-01-16T00:00:00.000Z", "ticker": "0700", "close": "120", "adjClose": 60},
        {"ticker": "0700", "date": "2024-01-17T00:00:00.000Z", "close": None},
        {"ticker": "0700", "date": "2024-01-18T00:00:00.000Z", "close": {"raw": 1}},
    ]
    found = read(json.dumps(rows, indent=1), "all.json")
    assert found.select("line", "symbol", "close", "adj_close", "problem").rows() == [
        (1, "0700", 119.381, None, None),
        (2, "0700", 120.0, 60.0, None),
        (4, "0700", None, None, "bad_number"),
    ]


def test_json_arrays_are_a_table_with_or_without_a_header(prices):
    expected = [("ACME", "2024-01-15", 10.5)]
    assert prices('[["Date", "Close"], ["2024-01-15", 10.5]]', "ACME.json") == expected
    bars = '[[1705276800000, "10.1", "10.5", 7]]'
    assert prices(bars, "ACME.json", columns={"date": 1, "close": 3}) == expected


def test_json_may_be_one_long_line(prices, monkeypatch, small_blocks):
    monkeypatch.setattr("sources.files.formats.delimited.MAX_LINE_CHARACTERS", 50)
    rows = [{"date": f"2024-01-{day}", "close": day} for day in range(10, 30)]
    assert [close for *_, close in prices(json.dumps(rows))] == list(range(10, 30))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"error": "limit"}', "it is JSON, not a table"),
        ('[{"error": "limit", "code": 429}]', "The columns are: error, code"),
        ('[{"date": "2024-01-15", "close": 1', "no whole list of rows"),
        ('[{"date": "2024-01-15", "close": 1}, 3]', "not all of one kind"),
        ("[" * 100_000, "no whole list of rows"),
        ("No data\nTry again\n", "url: "),
    ],
    ids=range(6),
)
def test_other_replies_are_refused(content, cause):
    with pytest.raises(VolmillError, match=cause):
        read_reply(content.encode(), "url", FileFormat())


def test_a_folder_gives_only_the_json_that_lists_prices(write, tmp_path):
    rows = write("prices/A.json", '[{"date": "2024-01-15", "close": 1}]')
    others = [write("prices/about.json", '{"close": 1}'), write("prices/list.json", '[{"id": 1}]')]
    assert find_files("prices", tmp_path) == [rows]
    assert find_files("prices/*.json", tmp_path) == [rows, *others]


@pytest.mark.parametrize(
    ("content", "settings"),
    [
        ("Date,Close\n", {}),
        ("Date,Gold,Silver", {}),
        ("[]", {}),
        ("Date,Close\n2024-01-01,.\n", {}),
        ("symbol,date,close\nWTI,2024-01-15,70\n", {"filter": {"symbol": "BRENT"}}),
    ],
)
def test_a_file_with_no_prices_is_an_empty_delivery(write, tmp_path, content, settings):
    path = write("today.csv", content)
    (delivery,) = read_files([path], FileFormat(**settings), tmp_path)
    assert (delivery.chunks, delivery.paths) == ([], (path,))


def test_a_filter_on_a_column_that_is_not_there_is_refused(read):
    with pytest.raises(VolmillError, match='no column "SERIE"'):
        read("symbol,series,date,close\n", filter={"SERIE": "EQ"})
