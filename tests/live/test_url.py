import logging
import threading
from datetime import UTC, date, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import polars as pl
import pytest

from schemas.errors import VolmillError
from schemas.settings.project import Project
from schemas.settings.source import Source
from sources.live import open_feed

KEY = "s3cret+key/0123456789"
QUERY = "?from={start}&to={end:%Y%m%d}&token=${VENDOR_KEY}"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        asked = {name: value for name, (value,) in parse_qs(url.query).items()}
        server.requests.append(asked | {"path": url.path, "headers": self.headers})
        if server.script:
            status, body, headers = server.script.pop(0)
        elif unquote(url.path) == "/GONE":
            status, body, headers = 404, "", {}
        else:
            span = (date.fromisoformat(asked[name]) for name in ("from", "to"))
            rows = server.prices.filter(pl.col("date").is_between(*span))
            status, body, headers = 200, rows.drop("symbol").write_csv(), {}
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(walk):
    servers = []

    def start():
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.requests, server.script, server.prices = [], [], walk()
        server.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def vendor(serve, ingester, monkeypatch):
    monkeypatch.setenv("VENDOR_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = serve()

    def configure(symbols=("AAA",), more="", query=QUERY):
        url = f"{server.address}/{{symbol}}{query}"
        ingester.write(
            "volmill.toml", f'[[sources]]\nurl = "{url}"\nsymbols = {list(symbols)}\n{more}'
        )

    server.configure = configure
    configure()
    return server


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
    version = ingester.store.version()
    ingester.run()
    assert ingester.store.version() == version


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
    version = ingester.store.version()
    vendor.script = [(200, body, {})]
    (error,) = ingester.run().errors
    assert error.exit_status == 1
    assert "s3cret" not in str(error)
    assert (ingester.store.version(), len(vendor.requests)) == (version, 2)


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
