"""yfinance's own code runs; only its HTTP session is replaced, by one that never connects."""

import json
from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

import polars as pl
import pytest
import yfinance
from curl_cffi import Curl, requests
from yfinance.data import SingletonMeta, YfData

pytestmark = pytest.mark.usefixtures("long_enough")

NEW_YORK = ZoneInfo("America/New_York")


def refusal(reason):
    return json.dumps({"chart": {"result": None, "error": {"code": "No", "description": reason}}})


def stamp(day, clock=time(9, 30)):
    return int(datetime.combine(day, clock, NEW_YORK).timestamp())


class CannedYahoo:
    def __init__(self, prices):
        self.prices, self.events, self.asked, self.failure = prices, {}, [], None
        self.meta, self.session = {}, None

    def answer(self, url, params):
        if "/chart/" not in url:
            return 200, "crumb" if "getcrumb" in url else "{}"
        if url.endswith("/GONE"):
            return 404, refusal("No data found")
        if "period1" in params:
            self.asked.append(params)
            if self.failure:
                return self.failure
            if params["period2"] - params["period1"] > 100 * 365 * 86400:
                return 422, refusal("Only 100 years worth of day granularity data are allowed")
        return 200, json.dumps({"chart": {"result": [self.chart(params)], "error": None}})

    def chart(self, params):
        rows = self.prices.with_columns(stamp=pl.Series([stamp(d) for d in self.prices["date"]]))
        first, last = params.get("period1", 0), params.get("period2", 2**40)
        rows = rows.filter(pl.col("stamp").is_between(first, last))
        today, closes = self.prices["date"][-1], rows["close"].to_list()
        session = self.session or {"start": stamp(today), "end": stamp(today, time(16))}
        session = session | {"timezone": "EDT", "gmtoffset": -14400}
        quote = dict.fromkeys(["open", "high", "low", "close"], closes)
        return {
            "meta": {
                "currency": "USD",
                "instrumentType": "EQUITY",
                "exchangeTimezoneName": "America/New_York",
                "priceHint": 2,
                "validRanges": ["1d", "max"],
                "currentTradingPeriod": dict.fromkeys(["pre", "regular", "post"], session),
                **self.meta,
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
        ((200, refusal("No data found")), []),
    ],
)
def test_an_outage_is_reported_and_erases_nothing(ingester, yahoo, waits, failure, pauses):
    ingester.run()
    version = ingester.store.partitions()
    yahoo.failure = failure
    (error,) = ingester.run().errors
    assert (error.exit_status, waits, ingester.store.partitions()) == (1, pauses, version)
    assert "delist" not in str(error)


def test_a_retry_for_past_dates_is_not_answered_from_the_cache(ingester, yahoo, waits, monkeypatch):
    yahoo.failure = (502, "<html>Bad gateway</html>")
    monkeypatch.setattr("tenacity.nap.time.sleep", lambda _: setattr(yahoo, "failure", None))
    assert ingester.run(as_of=date(2020, 2, 28)).errors == []


def test_an_unknown_symbol_stops_no_other(ingester, yahoo):
    ingester.write("volmill.toml", '[[sources]]\nyahoo = ["GONE", "^AAA"]\n')
    result = ingester.run()
    assert [str(error)[:10] for error in result.errors] == ["yahoo:GONE"]
    assert "No data found" in str(result.errors[0])
    assert ingester.store.symbols().select("symbol", "n_prices").rows() == [("^AAA", 60)]


LAST, EVE = date(2020, 3, 24), date(2020, 3, 23)


def with_last_bar(yahoo, state, traded):
    """Yahoo as it is some hours after the close: the quote is 123.45, and the bar has no prices."""
    yahoo.session = {"start": stamp(LAST), "end": stamp(LAST, time(16))}
    known = pl.col("date") < LAST
    blank = yahoo.prices.with_columns(pl.when(known).then(pl.col("close", "adj_close")))
    yahoo.prices = blank if state == "null" else blank.filter(known)
    yahoo.meta = {"regularMarketPrice": 123.45, "regularMarketTime": traded}


@pytest.mark.parametrize("state", ["null", "absent"])
def test_an_empty_last_bar_is_taken_from_the_quote(ingester, yahoo, state):
    with_last_bar(yahoo, state, stamp(LAST, time(16)))
    assert ingester.run().errors == []
    assert ingester.prices().select("date", "close", "adj_close").row(-1) == (LAST, 123.45, 123.45)


def test_the_quote_is_adjusted_as_the_bars_before_it_are(ingester, yahoo):
    with_last_bar(yahoo, "null", stamp(LAST, time(16)))
    yahoo.session = {"start": stamp(date(2020, 3, 25)), "end": stamp(date(2020, 3, 25), time(16))}
    yahoo.prices = yahoo.prices.with_columns(pl.col("adj_close") * 0.98)
    ingester.run()
    assert ingester.prices()["adj_close"][-1] == pytest.approx(123.45 * 0.98)


@pytest.mark.parametrize(
    "traded", [stamp(EVE, time(16)), stamp(LAST, time(8)), stamp(date(2020, 3, 25), time(10)), None]
)
def test_a_quote_of_another_session_leaves_the_day_missing(ingester, yahoo, traded):
    with_last_bar(yahoo, "null", traded)
    (error,) = ingester.run(as_of=LAST).errors
    assert (error.exit_status, "close of 2020-03-24 is missing" in str(error)) == (1, True)
    assert ingester.prices()["date"].max() == EVE


def test_the_quote_of_an_open_session_is_no_close(ingester, yahoo, set_clock):
    with_last_bar(yahoo, "null", stamp(LAST, time(11)))
    set_clock("2020-03-24T11:01-04:00")
    assert (ingester.run().errors, ingester.prices()["date"].max()) == ([], EVE)


@pytest.mark.parametrize(
    ("kind", "traded", "now", "newest"),
    [
        ("FUTURE", time(16, 59), "20:30", LAST),
        ("CURRENCY", time(17), "17:30", LAST),
        ("FUTURE", time(20, 20), "20:30", EVE),  # the next day's trading has begun
        ("FUTURE", time(14), "14:30", EVE),
        ("CRYPTOCURRENCY", time(16, 59), "20:30", EVE),
    ],
)
def test_a_session_that_runs_to_midnight(ingester, yahoo, set_clock, kind, traded, now, newest):
    yahoo.session = {"start": stamp(LAST, time()), "end": stamp(LAST, time(23, 59))}
    yahoo.meta = {"instrumentType": kind, "regularMarketTime": stamp(LAST, traded)}
    set_clock(f"2020-03-24T{now}-04:00")
    result = ingester.run(as_of=LAST)
    assert (result.errors, ingester.prices()["date"].max()) == ([], newest)
    assert result.still_trading == ({"AAA"} if newest == EVE else set())


def test_the_empty_bar_of_a_holiday_is_not_missing(ingester, yahoo, walk):
    prices = walk(73).with_columns(adj_close="close")  # through Good Friday
    yahoo.prices = prices.with_columns(
        pl.when(pl.col("date") < date(2020, 4, 10)).then(pl.col("close", "adj_close"))
    )
    assert "close of 2020-04-10 is missing" in str(ingester.run().errors)
    ingester.write("volmill.toml", '[[sources]]\nyahoo = ["AAA"]\ncalendar = "XNYS"\n')
    assert ingester.run().errors == []
