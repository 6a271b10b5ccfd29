"""yfinance's own code runs; only its HTTP session is replaced, by one that never connects."""

import json
from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

import polars as pl
import pytest
import yfinance
from curl_cffi import Curl, requests
from yfinance.data import SingletonMeta, YfData

NEW_YORK = ZoneInfo("America/New_York")
NOT_FOUND = {"chart": {"result": None, "error": {"code": "Not Found", "description": "No data"}}}


def stamp(day, clock=time(9, 30)):
    return int(datetime.combine(day, clock, NEW_YORK).timestamp())


class CannedYahoo:
    def __init__(self, prices):
        self.prices, self.events, self.asked, self.failure = prices, {}, [], None

    def answer(self, url, params):
        if "/chart/" not in url:
            return 200, "crumb" if "getcrumb" in url else "{}"
        if url.endswith("/GONE"):
            return 404, json.dumps(NOT_FOUND)
        if "period1" in params:
            self.asked.append(params)
            if self.failure:
                return self.failure
        return 200, json.dumps({"chart": {"result": [self.chart(params)], "error": None}})

    def chart(self, params):
        rows = self.prices.with_columns(stamp=pl.Series([stamp(d) for d in self.prices["date"]]))
        first, last = params.get("period1", 0), params.get("period2", 2**40)
        rows = rows.filter(pl.col("stamp").is_between(first, last))
        today, closes = self.prices["date"][-1], rows["close"].to_list()
        session = {"start": stamp(today), "end": stamp(today, time(16))}
        session |= {"timezone": "EDT", "gmtoffset": -14400}
        quote = dict.fromkeys(["open", "high", "low", "close"], closes)
        return {
            "meta": {
                "currency": "USD",
                "instrumentType": "EQUITY",
                "exchangeTimezoneName": "America/New_York",
                "priceHint": 2,
                "validRanges": ["1d", "max"],
                "currentTradingPeriod": dict.fromkeys(["pre", "regular", "post"], session),
            },
            "timestamp": rows["stamp"].to_list(),
            "events": self.events,
            "indicators": {
                "quote": [quote | {"volume": [1000] * rows.height}],
                "adjclose": [{"adjclose": rows["adj_close"].to_list()}],
            },
        }


@pytest.fixture
def yahoo(ingester, walk, monkeypatch, tmp_path_factory):
    canned = CannedYahoo(walk().with_columns(adj_close="close"))

    def request(_session, method, url, params=None, **_):
        response = requests.Response()
        response.status_code, text = canned.answer(url, dict(params or {}))
        response.url, response.content = url, text.encode()
        return response

    monkeypatch.setattr(requests.Session, "request", request)
    monkeypatch.setattr(Curl, "perform", lambda *_: pytest.fail("yfinance tried to connect"))
    monkeypatch.setattr(SingletonMeta, "_instances", {})
    yfinance.set_tz_cache_location(str(tmp_path_factory.getbasetemp() / "yfinance"))
    YfData.cache_get.cache_clear()
    ingester.write("volmill.toml", '[[sources]]\nyahoo = ["AAA"]\n')
    return canned


def test_the_last_day_is_included_and_a_dividend_rebases_the_history(ingester, yahoo):
    assert ingester.run(as_of=date(2020, 2, 28)).errors == []
    assert ingester.prices()["date"].max() == date(2020, 2, 28)
    ex_date = date(2020, 3, 10)
    factor = pl.when(pl.col("date") < ex_date).then(0.98).otherwise(1)
    yahoo.prices = yahoo.prices.with_columns(pl.col("adj_close") * factor)
    yahoo.events = {"dividends": {"1": {"amount": 2.0, "date": stamp(ex_date)}}}
    result = ingester.run()
    assert (result.symbols_rebased, result.prices_revised, result.errors) == (1, 0, [])
    assert yahoo.asked[-1]["period1"] == stamp(date(2020, 2, 14), time())
    stored = ingester.prices()
    for column in ("close", "adj_close"):
        assert stored[column].to_list() == pytest.approx(yahoo.prices[column].to_list(), rel=1e-12)
    assert stored.drop_nulls("dividend").select("date", "dividend").rows() == [(ex_date, 2.0)]


@pytest.mark.parametrize(("hour", "newest"), [(15, date(2020, 3, 23)), (21, date(2020, 3, 24))])
def test_the_bar_of_an_open_session_is_left_out(ingester, yahoo, monkeypatch, hour, newest):
    monkeypatch.setattr(
        "sources.live.market_hours.now", lambda: datetime(2020, 3, 24, hour, tzinfo=UTC)
    )
    ingester.run()
    assert ingester.prices()["date"].max() == newest


@pytest.mark.parametrize(
    ("failure", "pauses"),
    [
        ((429, "Too Many Requests"), [15, 30, 60]),
        ((200, "<html>Will be right back</html>"), [1, 2, 4]),
        ((502, "<html>Bad gateway</html>"), [1, 2, 4]),
        ((200, json.dumps(NOT_FOUND)), []),
    ],
)
def test_an_outage_is_reported_and_erases_nothing(ingester, yahoo, waits, failure, pauses):
    ingester.run()
    version = ingester.store.version()
    yahoo.failure = failure
    (error,) = ingester.run().errors
    assert (error.exit_status, waits, ingester.store.version()) == (1, pauses, version)
    assert "delist" not in str(error)


def test_a_retry_for_past_dates_is_not_answered_from_the_cache(ingester, yahoo, waits, monkeypatch):
    yahoo.failure = (502, "<html>Bad gateway</html>")
    monkeypatch.setattr("tenacity.nap.time.sleep", lambda _: setattr(yahoo, "failure", None))
    assert ingester.run(as_of=date(2020, 2, 28)).errors == []


def test_an_unknown_symbol_stops_no_other(ingester, yahoo):
    ingester.write("volmill.toml", '[[sources]]\nyahoo = ["GONE", "^AAA"]\n')
    result = ingester.run()
    assert [str(error)[:10] for error in result.errors] == ["yahoo:GONE"]
    assert ingester.store.symbols().select("symbol", "n_prices").rows() == [("^AAA", 60)]
