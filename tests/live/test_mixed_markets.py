"""Whole nights, at 20:30 in New York, whose sources mix markets and release dates."""

from datetime import date, time, timedelta

import polars as pl
import pytest

from tests.harness import simulated_prices
from tests.history.conftest import mill, no_prefect  # noqa: F401
from tests.live.test_yahoo import CannedYahoo, stamp, yahoo  # noqa: F401

HOLIDAY = date(2022, 7, 4)  # a Monday, on which only currencies have a bar
KINDS = {"AAA": "EQUITY", "BBB": "EQUITY", "CL=F": "FUTURE", "EURUSD=X": "CURRENCY"}
PRICES = (
    simulated_prices(list(KINDS), days=400)
    .with_columns(adj_close="close")
    .filter(pl.col("date") >= date(2022, 5, 1))
    .remove(pl.col("symbol") != "EURUSD=X", date=HOLIDAY)
)


def evening_of(day, symbol):
    canned = CannedYahoo(PRICES.filter(pl.col("date") <= day, symbol=symbol))
    canned.meta = {"instrumentType": KINDS[symbol]}
    if KINDS[symbol] != "EQUITY":
        canned.session = {"start": stamp(day, time()), "end": stamp(day, time(23, 59))}
        canned.meta["regularMarketTime"] = stamp(day, time(20, 20))
    return canned


@pytest.fixture
def night(mill, yahoo, set_clock):  # noqa: F811
    def run(day, status=0, silent=()):
        def answer(url, params):
            symbol = next((each for each in KINDS if url.endswith(each)), "AAA")
            return evening_of(day - timedelta(symbol in silent), symbol).answer(url, params)

        yahoo.answer = answer
        set_clock(f"{day}T20:30-04:00")
        return mill("run", "--as-of", day, status=status).err

    mill.configure(f"[[sources]]\nyahoo = {list(KINDS)}\n")
    return run


def test_stocks_futures_and_currencies_get_through_a_holiday(night, mill):  # noqa: F811
    for offset in (-3, 0, 1, 2):
        night(HOLIDAY + timedelta(offset))
    newest = dict(mill.table("latest")["symbol", "as_of"].rows())
    assert [newest[symbol].day for symbol in KINDS] == [6, 6, 5, 5]
    assert "stale" not in mill.table("latest")["status"]


def test_a_stock_that_is_silent_beside_another_is_no_holiday(night, mill):  # noqa: F811
    mill.configure(f"max_missing_share = 0.2\n[[sources]]\nyahoo = {list(KINDS)}\n")
    assert "1 of 4 active symbols got no price" in night(date(2022, 7, 7), 1, silent=["BBB"])


def test_sources_at_one_address_keep_their_own_lag(mill, vendor):  # noqa: F811
    days = PRICES["date"].unique().sort()
    entry = '[[sources]]\nurl = "{}/eod?id={{symbol}}"\nsymbols = ["{}"]\n'
    weekly, daily = (entry.format(vendor.address, symbol) for symbol in ("AAA", "BBB"))
    mill.configure(f"{weekly}max_sessions_behind = 8\n{daily}")
    for symbol, last in (("AAA", days[-6]), ("BBB", days[-1])):
        rows = PRICES.filter(pl.col("date") <= last, symbol=symbol)["date", "close"]
        vendor.script.append((200, rows.write_csv(), {}))
    mill("run", "--as-of", days[-1])
    assert "stale" not in mill.table("latest")["status"]
