"""Files of positions as people save them, and the settings."""

from datetime import date

import polars as pl
import pytest
import xlsxwriter

from schemas.errors import VolmillError
from schemas.settings.portfolio import Portfolio
from schemas.settings.top_level import read_settings
from sources.side_files.positions import read_positions

DAY = date(2024, 3, 28)


def read(folder, *texts, **settings):
    for number, text in enumerate(texts):
        (folder / f"book{number}.csv").write_text(text)
    return read_positions(Portfolio(positions="book*.csv", **settings), folder, {})


@pytest.mark.parametrize(
    "text",
    [
        "date,symbol,value\n2024-03-28,0700,1500.5\n2024-03-28,NA,-2000\n",
        "\ufeffAs Of,Ticker,Market Value\r\n"
        '3/28/2024,0700,"$1,500.50"\r\n3/28/2024,NA,"(2,000.00)"\r\n',
        "Date;Symbol;Value\n28.03.2024;0700;1.500,50\n\n28.03.2024; NA ;-2.000,00\n",
        "date,symbol,value\n2024-03-28,0700,1000\n2024-03-28,NA,-2000\n2024-03-28,0700,500.5\n",
        "date,symbol,qty,value,side\n2024-03-28,0700,5,1500.5,Long\n2024-03-28,NA,7,2000,Short\n",
        "book,date,symbol,value\nBook,2024-03-28,0700,1500.5\nbook,2024-03-28,NA,-2000\nb,2024-03-28,X,1\n",
        "date,symbol,qty,value\n2024-03-28,0700,5,1500.5\n2024-03-28,NA,-7,2000\n",
        "date,symbol,Position,value\n2024-03-28,0700,Long,1500.5\n2024-03-28,NA,Short,2000\n",
        "date,symbol,Buy/Sell,value\n2024-03-28,0700,B,1500.5\n2024-03-28,NA,S,2000\n",
        "ReportDate,Symbol,BuySell,MarketValue\n20240328,0700,B,1500.5\n20240328,NA,S,2000\n",
    ],
    ids=[
        *("clean", "excel", "european", "lots", "sides", "several books"),
        *("sign on the quantity", "sides under any header", "bought and sold"),
        "words run together",
    ],
)
def test_spellings_give_the_same_book(tmp_path, text):
    rows, _ = read(tmp_path, text)
    expected = [(DAY, "0700", 1500.5, 0), (DAY, "NA", -2000, 0)]
    assert rows.select("date", "symbol", "value", "quantity").rows() == expected


@pytest.mark.parametrize(
    ("text", "settings", "value"),
    [
        ("date;symbol;value\n28.03.2024;A;-250.000\n", {"decimal": ","}, -250_000),
        ("date;symbol;price;value\n28.03.2024;A;12,5;-250.000\n", {}, -250_000),
        ('date,symbol,value\n2024-03-28,A,"(250,000)"\n', {"decimal": "."}, -250_000),
        ('Holdings\n\ndate,symbol,price,value\n2024-03-28,A,12.5,"250,000"\n', {}, 250_000),
        ("date,symbol,value\n2024-03-28,A,250.125\n", {}, 250.125),
        ("date,symbol,value\n2024-03-28,A,€250\n", {"currency": "EUR"}, 250),
    ],
)
def test_round_amounts_keep_their_thousands(tmp_path, text, settings, value):
    assert read(tmp_path, text, **settings)[0]["value"].to_list() == [value]


def test_the_settings_that_a_refusal_asks_for_are_taken(tmp_path):
    (tmp_path / "book0.csv").write_bytes("date,symbol,value\n03/04/2024,É,€5\n".encode("cp1252"))
    rows, _ = read(tmp_path, date_format="%d/%m/%Y", encoding="cp1252")
    assert rows.select("date", "symbol", "value").rows() == [(date(2024, 4, 3), "É", 5)]


def test_no_sheet_is_passed_over_unless_one_is_named(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        for sheet, value in ("Longs", 1.125), ("Shorts", -2.375):
            pl.DataFrame({"date": DAY, "symbol": "A", "value": value}).write_excel(book, sheet)
    with pytest.raises(VolmillError, match="several sheets: Longs, Shorts"):
        read_positions(Portfolio(positions="book.xlsx"), tmp_path, {})
    rows, _ = read_positions(Portfolio(positions="book.xlsx", sheet="Shorts"), tmp_path, {})
    assert rows["value"].to_list() == [-2.375]


def test_another_portfolios_file_is_not_this_ones(tmp_path):
    head = "portfolio,date,symbol,value\n"
    texts = f"{head}Main Fund,2024-03-28,A,1\n", f"{head}hedge,2024-03-28,B,-1\n"
    assert read(tmp_path, *texts, name="main_fund")[0]["symbol"].to_list() == ["A"]
    with pytest.raises(VolmillError, match='no row for "book", only for hedge'):
        read_positions(Portfolio(positions="book1.csv"), tmp_path, {}, ["hedge"])


def test_a_local_currency_is_that_of_the_prices(tmp_path):
    text = "date,symbol,value,qty,Local Currency\n2024-03-28,A,,5,JPY\n2024-03-28,B,9,5,JPY\n"
    rows, _ = read(tmp_path, text, currency="USD", exchange_rates={"USD/JPY": "YEN"})
    assert rows.select("rate", "power").rows() == [("YEN", -1), (None, 0)]


@pytest.mark.parametrize(
    "header", ["Multiplier", "Contract Size", "ContractMultiplier", "Price Multiplier"]
)
def test_contracts_count_by_their_multiplier(tmp_path, header):
    lines = "ES,,-2,50", "NQ,700,3,20", "XOM,,5,"
    text = f"date,symbol,value,qty,{header}\n" + "".join(f"{DAY},{line}\n" for line in lines)
    rows, _ = read(tmp_path, text)
    assert rows.select("value", "quantity").rows() == [(0, -100), (700, 0), (0, 5)]


def test_currencies_under_another_header_are_not_passed_over(tmp_path):
    text = f"date,symbol,value,CurrencyPrimary\n{DAY},SAP,9,EUR\n"
    assert read(tmp_path, text, currency="EUR")[0]["value"].to_list() == [9]
    with pytest.raises(VolmillError, match="currencyprimary has EUR"):
        read(tmp_path, text, currency="USD")
    with pytest.raises(VolmillError, match="currencyprimary has EUR, USD"):
        read(tmp_path, f"{text}{DAY},XOM,5,USD\n")


@pytest.mark.parametrize(
    ("columns", "cells", "found"),
    [
        ("qty,Quote Currency", "5,GBp", "quote_currency has GBX"),
        ("qty,Devise", "5,EUR", "devise has EUR"),
        ("qty,Trade Crncy", "5,JPY", "trade_crncy has JPY"),
        ("value,Local Currency,Value Currency", "5,EUR,EUR", "value_currency has EUR"),
        ("value,Currency,Position Currency", "5,,EUR", "position_currency has EUR"),
    ],
)
def test_no_row_takes_the_books_currency_while_it_names_another(tmp_path, columns, cells, found):
    text = f"date,symbol,{columns}\n{DAY},A,{cells}\n"
    with pytest.raises(VolmillError, match=found):
        read(tmp_path, text, currency="GBP", exchange_rates={"EUR/GBP": "EURO"})


def test_another_portfolios_currencies_are_no_concern(tmp_path):
    text = f"book,date,symbol,value,Base Currency\nbook,{DAY},A,9,USD\nother,{DAY},B,5,EUR\n"
    assert read(tmp_path, text, currency="USD")[0]["value"].to_list() == [9]


def test_a_quantity_is_in_its_prices_currency_whatever_the_accounts(tmp_path):
    lines = "A,,5,USD,GBP", "B,9,5,USD,GBP", "C,,500,GBp,GBP"
    text = "date,symbol,value,qty,ccy,local ccy\n" + "".join(f"{DAY},{line}\n" for line in lines)
    rows, _ = read(tmp_path, text, currency="USD", exchange_rates={"GBP/USD": "CABLE"})
    assert rows.select("quantity", "rate").rows() == [(5, "CABLE"), (0, None), (5, "CABLE")]


def test_two_multipliers_must_agree_where_they_count(tmp_path):
    text = f"date,symbol,value,qty,Contract Size,Point Value\n{DAY},ES,,2,50,50.0\n"
    assert read(tmp_path, f"{text}{DAY},ZC,9,2,5000,50\n")[0]["quantity"].to_list() == [100, 0]
    with pytest.raises(VolmillError, match='line 3: contract_size is "5000"'):
        read(tmp_path, f"{text}{DAY},ZC,,2,5000,50\n")


def test_pence_are_hundredths_of_the_pound(tmp_path):
    text = "date,symbol,quantity,ccy\n2024-03-28,BP.L,500,GBp\n2024-03-28,XOM,5,usd\n"
    rows, currency = read(tmp_path, text, currency="USD", exchange_rates={"GBP/USD": "CABLE"})
    assert rows.select("quantity", "rate", "power").rows() == [(5, "CABLE", 1), (5, None, 0)]
    assert currency == "USD"


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([], "no file of positions"),
        (["date,symbol,value\n"], "has no positions"),
        (["date,symbol,weight\n2024-03-28,A,1\n"], "no value or quantity column"),
        (["symbol,value\nA,1\n"], "no date column"),
        (["date,symbol,qty,multiplier\n2024-03-28,A,1,0\n"], 'line 2: multiplier is "0"'),
        (['date,symbol,qty,multiplier\n2024-03-28,A,1,"1,000"\n'], "decimal"),
        (["date,symbol,value\n2024-03-28,A,1\n2024-03-28,B,\n"], 'line 3: value is ""'),
        (["date,symbol,value\n2024-03-28,A,5%\n"], 'line 2: value is "5%"'),
        (["date,symbol,value\n2024-03-28,A,inf\n"], 'line 2: value is "inf"'),
        (["date,symbol,value,side\n2024-03-28,A,-1,long\n"], "since the side is long"),
        (
            ["date,symbol,value,currency\n2024-03-28,A,1,EUR\n2024-03-28,B,1,USD\n"],
            "positions in EUR",
        ),
        (["date;symbol;value\n28.03.2024;A;250.000\n"], "250.000 could be a decimal or a thous"),
        (["date,symbol,qty,value\n2024-03-28,A,10,0.00\n"], 'line 2: value is "0.00"'),
        (["date,symbol,value\n2024-03-28,A,$5\n2024-03-28,B,£5\n"], 'line 3: value is "£5"'),
        (["date,symbol,value,ccy\n2024-03-28,A,$5,JPY\n"], "line 2: .* a bare number"),
        (["date,symbol,value,ccy\n2024-03-28,A,5 CHF,EUR\n"], "line 2: .* a bare number"),
        (["date,symbol,value\n2024-03-28,A,1\n"] * 2, "both have A on 2024-03-28"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, texts, message):
    with pytest.raises(VolmillError, match=message):
        read(tmp_path, *texts)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ('model = "garhc"', 'Did you mean "garch"'),
        ('[[models]]\nreturns = "difference"', "needs a model of percent returns"),
        ('currency = "USD"\nexchange_rates = { EUR = "X" }', "no pair with USD"),
        ('exchange_rates = { "EUR/USD" = "X" }', "needs the results' currency"),
        ("stresses = { crash = [2020-03-23, 2020-02-20] }", "ends before it starts"),
        ('date_format = "%d/%m"', "needs a year"),
        ('[[portfolios]]\npositions = "other.csv"', '2 portfolios are named "book"'),
    ],
)
def test_bad_settings_are_refused(tmp_path, lines, message):
    (path := tmp_path / "volmill.toml").write_text(f'[[portfolios]]\npositions = "a.csv"\n{lines}')
    with pytest.raises(VolmillError, match=message):
        read_settings(path)
