import pytest

from schemas.errors import VolmillError

ACME = [("ACME", "2024-01-15", 10.5), ("ACME", "2024-01-16", 11.25)]
BOTH = [*ACME, ("BOLT", "2024-01-15", 70.5), ("BOLT", "2024-01-16", 71.5)]
ROWS = "2024-01-15,10.5\n2024-01-16,11.25\n"
PAIRS = "2024-01-15,10.5,70.5\n2024-01-16,11.25,71.5\n"
FIELDS = "2024-01-15,10.5,70.5,900,800\n2024-01-16,11.25,71.5,901,801\n"
GROUPS = "2024-01-15,10.5,900,70.5,800\n2024-01-16,11.25,901,71.5,801\n"

ONE_SERIES = {
    "plain": "Date,Close\n" + ROWS,
    "no header": ROWS,
    "unnamed index": ",Close\n" + ROWS,
    "bom, crlf, padding": "\ufeff DATE , close \r\n 2024-01-15 , 10.5 \r\n2024-01-16, 11.25",
    "old mac line ends": "Date,Close\r2024-01-15,10.5\r2024-01-16,11.25\r",
    "tabs": "Date\tClose\n2024-01-15\t10,5\n2024-01-16\t11,25\n",
    "bars": "Date|Close\n2024-01-15|10.5\n2024-01-16|11.25\n",
    "spaces": "Date        Close\n2024-01-15   10.5\n2024-01-16  11.25\n",
    "excel's hint": "sep=;\nDatum;Schlusskurs\n15.01.2024;10,50\n16.01.2024;11,25\n",
    "titles": "Acme, daily\nStart date,2024-01-15\nDate,16 Jan 2024\nRows,2\n\nDate,Close\n" + ROWS,
    "title with a date and a number": "Made,2024-02-01,2\nDate,Close\n" + ROWS,
    "footer": "Date,Close\n" + ROWS + "\nAverage,10.9\n,Highest:11.25\nSource: us, 2024, and, so\n",
    "counting footer": "Date,Close\n" + ROWS + "(2 rows)\n",
    "comments": "# prices\nDate,Close\n2024-01-15,10.5\n# a, b, c\n2024-01-16,11.25\n",
    "empty rows": "\n\nDate,Close\n,\n2024-01-15,10.5\n\n  \n,\n2024-01-16,11.25\n\n",
    "header again": "Date,Close\n2024-01-15,10.5\nDate,Close\n2024-01-16,11.25\n",
    "missing": "Date,Close\n2024-01-10,null\n2024-01-11,.\n2024-01-12,#N/A\n2024-01-13,NaN\n"
    + ROWS,
    "trailing separators": "Date,Close\n2024-01-15,10.5,\n2024-01-16,11.25,\n",
    "trailing separator in the header": "Date,Close,\n" + ROWS,
    "empty first column": ",Date,Close\n,2024-01-15,10.5\n,2024-01-16,11.25\n",
    "row names": '"Date","Close"\n"1",2024-01-15,10.5\n"2",2024-01-16,11.25\n',
    "row numbers": "id,Date,Close\n1,2024-01-15,10.5\n2,2024-01-16,11.25\n",
    "prophet": "ds,y\n" + ROWS,
    "units": "Date,Close\n,USD\n" + ROWS,
    "unit in the name": "Date,Close (USD)\n" + ROWS,
    "quotes after spaces": 'Date, Close\n"Jan 15, 2024", "10.5"\n"Jan 16, 2024", "11.25"\n',
    "notes of two lines": 'Date,Note,Close\n2024-01-15,"a,\nb",10.5\n2024-01-16,5" disk,11.25\n',
    "header of two lines": '"Date \n","Close \n"\n' + ROWS,
    "decoys": "Date,Prev. Close,Last,Close\n2024-01-15,1,2,10.5\n2024-01-16,3,4,11.25\n",
    "vendor's number": "name,date,close\n77,2024-01-15,10.5\n77,2024-01-16,11.25\n",
    "metatrader": "<DATE>\t<TIME>\t<CLOSE>\n2024.01.15\t00:00\t10.5\n2024.01.16\t00:00\t11.25\n",
    "another date": "Expiry,Date,Settle\n2024-03-15,2024-01-15,10.5\n2024-03-15,2024-01-16,11.25\n",
}
TWO_SERIES = {
    "wide": "Date,ACME,BOLT\n" + PAIRS,
    "wide, unnamed index": "Closing prices\n,ACME,BOLT\n" + PAIRS,
    "wide, strange date name": "Päivä,ACME,BOLT\n" + PAIRS,
    "notes below the names": "Name,Acme Inc,Bolt plc\nCode,ACME,BOLT\nCURRENCY,U$,U$\n" + PAIRS,
    "notes with numbers": ",ACME,BOLT\nDecimals,2,2\nunit,USD,USD\nupdated,2024-02-01,\n" + PAIRS,
    "wide with words": "Date,Note,ACME,BOLT\n2024-01-15,a,10.5,70.5\n2024-01-16,b,11.25,71.5\n",
    "long": "Ticker,Date,Price\n" + "".join(f"{s},{d},{p}\n" for s, d, p in BOTH),
    "fields over tickers": "Price,Close,Close,Volume,Volume\nTicker,ACME,BOLT,ACME,BOLT\nDate,,,,\n"
    + FIELDS,
    "unlabelled": ",Close,Close,Volume,Volume\n,ACME,BOLT,ACME,BOLT\nDate,,,,\n" + FIELDS,
    "tickers over fields": "Ticker,ACME,ACME,BOLT,BOLT\nPrice,Close,Volume,Close,Volume\nDate,,,,\n"
    + GROUPS,
    "merged tickers": ",ACME,,BOLT,\nDates,PX_LAST,PX_VOLUME,PX_LAST,PX_VOLUME\n" + GROUPS,
    "one field over tickers": ",Close,Close\nDate,ACME,BOLT\n" + PAIRS,
    "one labelled field": "Price,Close,Close\nTicker,ACME,BOLT\nDate,,\n" + PAIRS,
    "quantmod": "Index,ACME.Close,ACME.Volume,BOLT.Close,BOLT.Volume\n" + GROUPS,
    "flattened": "Date,Close_ACME,Close_BOLT,Volume_ACME,Volume_BOLT\n" + FIELDS,
    "tuples": "\"('Date', '')\",\"('Close', 'ACME')\",\"('Close', 'BOLT')\"\n" + PAIRS,
    "side by side": "ACME,,,BOLT,\nDate,PX_LAST,,Date,PX_LAST\n2024-01-15,10.5,,2024-01-16,71.5\n"
    "2024-01-16,11.25,,,\n,,,2024-01-15,70.5\n",
    "side by side, named above the prices": ",ACME,,BOLT\nDate,Close,Date,Close\n"
    "2024-01-15,10.5,2024-01-16,71.5\n2024-01-16,11.25,2024-01-15,70.5\n",
    "wide, a date for each": "Date,ACME,Date,BOLT\n"
    "2024-01-15,10.5,2024-01-16,71.5\n2024-01-16,11.25,2024-01-15,70.5\n",
}


@pytest.mark.parametrize("kind", ONE_SERIES)
def test_one_series(prices, kind):
    assert prices(ONE_SERIES[kind]) == ACME


@pytest.mark.parametrize("kind", TWO_SERIES)
def test_two_series(prices, kind):
    assert prices(TWO_SERIES[kind], "both.csv") == BOTH


@pytest.mark.parametrize(
    "symbol", ["NA", "0700", "BRK.B", "^GSPC", "BTC/USDT", "NULL", "1E5", "LOW"]
)
def test_symbols_stay_text(prices, symbol):
    expected = [(symbol, "2024-01-15", 10.5)]
    assert prices(f"symbol,date,close\n{symbol},2024-01-15,10.5\n") == expected
    assert prices(f"date,{symbol},ZZ\n2024-01-15,10.5,\n") == expected
    stacked = f"Price,Close,Volume\nTicker,{symbol},{symbol}\nDate,,\n2024-01-15,10.5,3\n"
    assert prices(stacked) == expected


def test_tickers_that_are_also_column_names(prices):
    tickers = ["LOW", "OPEN", "NAV", "COIN", "DT", "ACME", "BOLT"]
    rows = prices(f"Date,{','.join(tickers)}\n2024-01-15,0.5,1.5,2.5,3.5,4.5,5.5,6.5\n")
    assert {s: p for s, _, p in rows} == {s: n + 0.5 for n, s in enumerate(tickers)}


@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        ("BRK.B.csv", "BRK.B"),
        ("0700.HK.csv", "0700.HK"),
        ("BTC-USD (2).csv", "BTC-USD"),
        ("GRID.csv", "GRID"),
        ("ETHUSDT-1d-2023-02.csv", "ETHUSDT"),
        ("qqq_us_d.csv", "QQQ.US"),
        ("qqq.us.txt", "QQQ.US"),
        ("HistoricalData_MSFT.csv", "MSFT"),
        ("daily_adjusted_IBM.csv", "IBM"),
        ("Gold Futures Historical Data.csv", "Gold Futures"),
        ("Download Data - INDEX_US_S&P US_SPX.csv", "SPX"),
        ("Quote-Equity-BAJAJ-AUTO-EQ-01-01-2023-to-01-01-2024.csv", "BAJAJ-AUTO"),
        ("IBM_2020-01-01_2021-01-01.csv", "IBM"),
        ("symbol=IBM/part-0.csv", "IBM"),
        ("HistoricalPrices.csv", "HistoricalPrices"),
        ("HistoricalPrices (1).csv", "HistoricalPrices (1)"),
        ("HistoricalData_1700000000000.csv", "HistoricalData_1700000000000"),
        ("ibm/data.csv", "ibm/data"),
    ],
)
def test_symbol_from_the_name(prices, name, symbol):
    assert prices("Date,Close\n" + ROWS, name)[0][0] == symbol


def test_series_named_in_words(prices):
    rows = prices("Date,Shares,Bonds,Gold\n2024-01-15,100,100,100\n2024-01-16,101,102,99\n")
    assert {symbol for symbol, _, _ in rows} == {"Shares", "Bonds", "Gold"}


def test_evidence_columns(read):
    rows = read(
        "date,high,low,close,adjusted_close,volume,prev close,dividend_amount,split_coefficient\n"
        "2024-01-15,12,9,10.5,5.25,1.5K,10,0.0,1.0\n2024-01-16,7,5,6,6,n/a,10.5,0.25,2:1\n"
    )
    assert rows.drop("origin", "symbol", "date", "text", "problem").rows() == [
        (2, 10.5, 5.25, 12, 9, 1500, 10, None, None),
        (3, 6, 6, 7, 5, None, 10.5, 2, 0.25),
    ]


def test_adjusted_close_only_where_the_file_has_one(read):
    assert "adj_close" not in read("Date,Close\n" + ROWS).columns
    assert read("Date,Adj Close\n" + ROWS).select("close", "adj_close").row(0) == (10.5, 10.5)
    history = read("Date,Close,Dividends,Stock Splits\n2024-01-15,10.5,0,2\n")
    assert history.select("adj_close", "split").row(0) == (10.5, 2)


def test_a_named_close_is_not_overruled_by_an_adjusted_one(read):
    rows = read("Date,Close,Adj Close\n" + PAIRS, columns={"close": "close"})
    assert "adj_close" not in rows.columns


def test_the_date_of_a_one_day_file_may_be_in_its_name(prices):
    assert prices("Symbol,Close\nACME,10.5\n", "eod_20240115.csv") == ACME[:1]


SERIES = "SYMBOL,SERIES,DATE,CLOSE\nACME,EQ,2024-01-15,10.5\nACME,N1,2024-01-15,99\n"
SWEDISH = "Datum;Högst;Lägst;Senaste\n2024-01-15;10,6;10,4;10,5\n2024-01-16;12;11;11,25\n"
STRANGE = "Päivä,Avaus,Päätös\n2024-01-15,1,10.5\n2024-01-16,2,11.25\n"


@pytest.mark.parametrize(
    ("content", "named", "settings"),
    [
        (SERIES + "ACME,EQ,2024-01-16,11.25\n", "filter", {"filter": {"series": "EQ"}}),
        (STRANGE, "columns", {"columns": {"close": "Päätös"}}),
        (
            "Date,Open,Final\n2024-01-15,1,10.5\n2024-01-16,1,11.25",
            "columns",
            {"columns": {"close": 3}},
        ),
        (SWEDISH, "columns", {"columns": {"close": "Senaste"}}),
        (PAIRS, "columns", {"columns": {"date": 1, "close": 2}}),
        ("Date,Close,Close\n" + PAIRS, "columns.close", {"columns": {"close": 2}}),
        ("Date,Close\n150124,10.5\n160124,11.25\n", "date_format", {"date_format": "%d%m%y"}),
        ("x\n" * 150 + "Date,Close\n" + ROWS, "header_row", {"header_row": 151}),
        (("Date,Close\n" + ROWS).encode("utf-16"), "encoding", {"encoding": "utf-16"}),
        (("Date,Clôture\n" + ROWS).encode("cp1252"), "encoding", {"encoding": "cp1252"}),
    ],
)
def test_a_refusal_names_the_setting_that_settles_it(prices, content, named, settings):
    with pytest.raises(VolmillError, match=named):
        prices(content)
    assert prices(content, **settings) == ACME


def test_an_unknown_symbol_column_is_not_merged_away(prices):
    content = "Thing,Date,Close\n" + "".join(f"{s},{d},{p}\n" for s, d, p in BOTH)
    with pytest.raises(VolmillError, match='symbol = "Thing"'):
        prices(content)
    assert prices(content, columns={"symbol": "Thing"}) == BOTH


@pytest.mark.parametrize("kind", ["wide", "long"])
def test_the_symbol_setting_never_merges_series(prices, kind):
    with pytest.raises(VolmillError, match="symbol is set"):
        prices(TWO_SERIES[kind], symbol="X")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("Date,Close\n" + "".join(f"2024-01-{day},null\n" for day in range(10, 25)), "no prices"),
        ("<!DOCTYPE html><html>", "HTML"),
        ("Date,Growth,Value,Momentum\n2024-01-15,1.5,20.5,3.5\n", "closing price"),
        (
            "Date,Timestamp,Close\n" + "".join(f"20240115,1{h}:00,10\n" for h in range(5)),
            "intraday",
        ),
        ("Date,Volume\n" + ROWS, "closing price"),
        ("Date,Daily Return\n" + ROWS, "closing price"),
        ("Date,Close\n" + ROWS + "Close,Date\n12,2024-01-17\n", "second table"),
        ("Date,Close\n" + "".join(f"2024-01-15 1{h}:00,10\n" for h in range(5)), "intraday"),
        ("Date,Time,Close\n" + "".join(f"20240115,1{h}0000,10\n" for h in range(5)), "intraday"),
        ("time,close\n" + "".join(f"{1705312800 + 60 * m},10\n" for m in range(5)), "intraday"),
    ],
)
def test_what_is_no_table_of_daily_prices_is_refused(read, content, cause):
    with pytest.raises(VolmillError, match=cause):
        read(content)
