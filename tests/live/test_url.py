import logging
import re
from datetime import UTC, date, datetime
from pathlib import Path

import polars as pl
import pytest

from schemas.errors import VolmillError
from schemas.settings.project import Project
from schemas.settings.source import Source
from sources.live import open_feed
from sources.live.market_hours import last_closed_day
from tests.live.http_vendor import KEY, QUERY
from volatility.sessions import check_calendar, knows_holidays

pytestmark = pytest.mark.usefixtures("long_enough")


def test_only_what_is_new_is_fetched_with_an_overlap_that_shows_a_split(ingester, vendor):
    ingester.run(as_of=date(2020, 2, 28))
    vendor.prices = vendor.prices.with_columns(pl.col("close") / 2)
    result = ingester.run(as_of=date(2020, 3, 31))
    assert [(asked["from"], asked["to"], asked["token"]) for asked in vendor.requests] == [
        ("1900-01-01", "20200228", KEY),
        ("2020-02-14", "20200331", KEY),
    ]
    assert (result.prices_added, result.symbols_rebased, result.errors) == (17, 1, [])
    assert ingester.prices()["close"].to_list() == pytest.approx(vendor.prices["close"].to_list())
    version = ingester.store.partitions()
    ingester.run()
    assert ingester.store.partitions() == version


def test_an_earlier_start_fetches_the_history_before(ingester, vendor):
    vendor.configure(more="start = 2020-02-03")
    assert ingester.run().prices_added == 37
    vendor.configure(more="start = 2020-01-01")
    assert ingester.run().prices_added == 23


def test_symbols_are_quoted(ingester, vendor):
    symbols = ["A&B=?#", "BTC/USDT", "^GSPC"]
    vendor.configure(symbols)
    ingester.run()
    paths = [asked["path"] for asked in vendor.requests]
    assert paths == ["/A%26B%3D%3F%23", "/BTC%2FUSDT", "/%5EGSPC"]
    assert ingester.store.symbols()["symbol"].to_list() == symbols


@pytest.mark.parametrize(
    "body",
    ["", "date,close\n", "No data", "<html><p>2020-01-02,5\n</html>", f'{{"bad key": "{KEY}"}}'],
)
def test_a_reply_without_prices_is_an_outage_and_erases_nothing(ingester, vendor, body):
    ingester.run()
    version = ingester.store.partitions()
    vendor.script = [(200, body, {})]
    (error,) = ingester.run().errors
    assert error.exit_status == 1
    assert "s3cret" not in str(error)
    assert (ingester.store.partitions(), len(vendor.requests)) == (version, 2)


def test_a_reply_that_skips_the_overlap_is_followed_by_a_full_one(ingester, vendor):
    ingester.run(as_of=date(2020, 2, 28))
    vendor.script = [(200, vendor.prices[-2:].drop("symbol").write_csv(), {})]
    assert ingester.run().prices_added == 17


def test_failures_that_may_pass_are_retried_as_the_server_asks(ingester, vendor, waits):
    cut_short = (200, "date,close\n2020-01-02,1", {"Content-Length": 999})
    vendor.script = [(503, "", {}), (429, "", {"Retry-After": 7}), cut_short]
    result = ingester.run()
    assert (result.errors, result.prices_added, waits) == ([], 60, [1, 7, 4])


@pytest.mark.parametrize(
    ("reply", "requests", "exit_status"),
    [((500, "", {}), 12, 1), ((429, "", {"Retry-After": 3600}), 1, 1), ((401, "", {}), 3, 2)],
)
def test_a_source_that_keeps_failing_is_given_up(ingester, vendor, reply, requests, exit_status):
    vendor.configure("ABCDEFGH")
    vendor.script = [reply] * 100
    errors = ingester.run().errors
    assert (len(vendor.requests), errors[0].exit_status) == (requests, exit_status)
    assert "not asked for" in str(errors[-1])


def test_an_unknown_symbol_is_not_retried_and_stops_no_other(ingester, vendor):
    vendor.configure(["GONE", "AAA"])
    result = ingester.run()
    assert (len(result.errors), result.prices_added, len(vendor.requests)) == (1, 60, 2)


def test_requests_are_paced(ingester, vendor, waits):
    vendor.configure("ABC", "requests_per_minute = 5")
    ingester.run()
    assert waits == [0, 12, 12]


@pytest.mark.parametrize("query", [QUERY, QUERY.replace("${VENDOR_KEY}", "s3cret0123")])
def test_the_key_reaches_no_log_error_or_table(ingester, vendor, caplog, query):
    for logger in (None, "httpx", "httpcore"):
        caplog.set_level(logging.DEBUG, logger)
    vendor.configure("AB", query=query)
    key = KEY if query == QUERY else "s3cret0123"
    echo = f"date,close\n2020-01-02,5\n2020-01-03,{key}\n2020-01-06,6\n2020-01-07,0\n"
    vendor.script = [(200, echo, {}), (403, key, {})]
    (error,) = ingester.run().errors
    rejected = ingester.table("rejected_prices")
    assert rejected.height == 2
    settings = Project.load(ingester.folder).settings
    shown = [caplog.text, repr(error), rejected.write_csv(), settings.model_dump_json(), settings]
    assert "s3cret" not in str(shown)
    ingester.store.__exit__()
    assert b"s3cret" not in (ingester.folder / "data" / "prices.duckdb").read_bytes()


def test_a_header_does_not_follow_a_redirect_to_another_server(ingester, vendor, serve):
    other = serve()
    vendor.configure(more='headers = { X-Key = "${VENDOR_KEY}" }')
    vendor.script = [(302, "", {"Location": f"{other.address}/AAA?from=2020-01-01&to=2021-01-01"})]
    assert ingester.run().prices_added == 60
    assert vendor.requests[0]["headers"]["X-Key"] == KEY
    assert "X-Key" not in other.requests[0]["headers"]


def test_a_missing_variable_is_named(ingester, vendor, monkeypatch):
    monkeypatch.delenv("VENDOR_KEY")
    (error,) = ingester.run().errors
    assert (error.exit_status, vendor.requests) == (2, [])
    assert "export VENDOR_KEY=" in str(error)


@pytest.mark.parametrize(("hour", "newest"), [(15, date(2020, 3, 23)), (21, date(2020, 3, 24))])
def test_the_bar_of_an_open_session_is_left_out(ingester, vendor, monkeypatch, hour, newest):
    monkeypatch.setattr(
        "sources.live.market_hours.now", lambda: datetime(2020, 3, 24, hour, tzinfo=UTC)
    )
    vendor.configure(more='calendar = "XNYS"')
    vendor.script = [(200, vendor.prices.drop("symbol").write_csv(), {})]
    ingester.run()
    assert ingester.prices()["date"].max() == newest


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("calendar = 'XNYS'", "exactly one of path, yahoo, url and database"),
        ("path = 'p'\nyahoo = ['A']", "not path and yahoo"),
        ("path = 'p'\nquery = 'SELECT 1'", "query goes with database"),
        ("database = 'sqlite:///p.db'", "needs a query"),
        ("url = 'file:///p.csv'", "must start with https://"),
        ("url = 'http://127.0.0.1/{ticker}'", "not {ticker}"),
        ("url = 'http://127.0.0.1/{symbol'", "unmatched brace"),
        ("url = 'http://127.0.0.1/{symbol}'", "list them"),
        ("url = 'http://127.0.0.1/'\nsymbols = ['A']", "needs a {symbol}"),
        ("yahoo = ['..']", "not a symbol"),
    ],
)
def test_a_wrong_source_is_explained(ingester, settings, message):
    ingester.write("volmill.toml", f"[[sources]]\n{settings}\n")
    with pytest.raises(VolmillError) as raised:
        Project.load(ingester.folder)
    assert message in str(raised.value)


def test_a_date_that_is_already_stored_asks_for_nothing(ingester, vendor):
    ingester.run()
    assert ingester.run(as_of=date(2020, 3, 15)).errors == []
    assert len(vendor.requests) == 1


def test_an_address_that_names_no_symbol_needs_one(ingester, vendor):
    settings = f'[[sources]]\nurl = "{vendor.address}/download{QUERY}"\n'
    ingester.write("volmill.toml", settings)
    (error,) = ingester.run().errors
    assert (error.exit_status, "symbol" in str(error)) == (2, True)
    ingester.write("volmill.toml", f'{settings}symbol = "AAA"')
    assert ingester.run().prices_added == 60


@pytest.mark.parametrize(("skip", "left"), [({"A"}, ["B"]), ({"A", "B"}, [])])
def test_skipped_symbols_are_not_asked_for(tmp_path, skip, left):
    source = Source(url="http://127.0.0.1/{symbol}", symbols=("A", "B"))
    with open_feed(source, tmp_path, date(2020, 1, 1), skip) as feed:
        assert feed.origins == [f"http://127.0.0.1/{symbol}" for symbol in left]


@pytest.mark.parametrize(
    ("settings", "label"),
    [
        ({"path": "prices"}, "prices"),
        ({"yahoo": ["A"]}, "Yahoo"),
        ({"url": "https://example.com/eod?key=s3cret"}, "https://example.com/eod"),
        ({"database": "postgresql://me:s3cret@db/eod", "query": "q"}, "postgresql://me:***@db/eod"),
    ],
)
def test_a_source_has_a_label_without_secrets(settings, label):
    assert Source(**settings).label == label


def test_a_table_that_cannot_be_read_is_not_called_a_message(ingester, vendor):
    header = ",".join(["a_long_name_of_a_column"] * 10)
    vendor.script = [(200, f"{header}\n{','.join('1' * 10)}\n", {})]
    (error,) = ingester.run().errors
    assert (error.exit_status, "a message" in str(error)) == (2, False)


def test_a_refusal_is_quoted_without_the_token(ingester, vendor):
    vendor.configure(more='headers = { Authorization = "Token s3cret0123" }')
    vendor.script = [(401, '{"detail": "s3cret0123 has expired"}', {})]
    (error,) = ingester.run().errors
    assert '"*** has expired"' in str(error)


@pytest.mark.parametrize(("moment", "closed"), [("14:00", 3), ("15:19", 3), ("15:21", 4)])
def test_a_calendar_past_its_last_year_keeps_its_hours(set_clock, moment, closed):
    set_clock(f"2099-03-04T{moment}+08:00")  # Shanghai closes at 15:00
    assert last_closed_day("XSHG") == date(2099, 3, closed)


def test_a_calendar_says_how_far_it_reaches():
    assert [knows_holidays("XSHG", date(year, 3, 4)) for year in (2024, 2099)] == [True, False]


def test_a_code_without_a_calendar_is_not_answered_with_another_country():
    with pytest.raises(VolmillError, match="leave calendar out") as raised:
        check_calendar("XNSE")
    assert "Did you mean" not in str(raised.value)


@pytest.mark.parametrize(
    ("host", "symbol", "body"),
    [
        (
            "fred.stlouisfed.org",
            "DEXUSEU",
            "observation_date,DEXUSEU\n2020-01-01,\n2020-01-02,1.25",
        ),
        (
            "data-api.ecb.europa.eu",
            "USD",
            "KEY,FREQ,CURRENCY,CURRENCY_DENOM,EXR_TYPE,EXR_SUFFIX,TIME_PERIOD,OBS_VALUE\r\n"
            "EXR.D.USD.EUR.SP00.A,D,USD,EUR,SP00,A,2020-01-02,1.25\r\n",
        ),
        ("api.tiingo.com", "MSFT", '[{"date":"2020-01-02T00:00:00.000Z","close":1.25}]'),
    ],
)
def test_the_recipes_in_the_manual(ingester, vendor, monkeypatch, host, symbol, body):
    monkeypatch.setenv("TIINGO_KEY", KEY)
    manual = (Path(__file__).parents[2] / "docs/sources.md").read_text()
    (recipe,) = re.findall(rf'url = "https://{host}.*?\n(?=\n|`)', manual, re.DOTALL)
    recipe = re.sub("symbols = .*", f'symbols = ["{symbol}"]', recipe)
    ingester.write(
        "volmill.toml", "[[sources]]\n" + recipe.replace(f"https://{host}", vendor.address)
    )
    vendor.script = [(200, body, {})]
    assert ingester.run().errors == []
    assert ingester.prices().rows() == [(symbol, date(2020, 1, 2), 1.25)]
