"""A vendor on loopback, which gives scripted replies first and then its prices."""

import threading
from datetime import date
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import polars as pl
import pytest

KEY = "s3cret+key/0123456789"
QUERY = "?from={start}&to={end:%Y%m%d}&token=${VENDOR_KEY}"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        asked = {name: value for name, (value,) in parse_qs(url.query).items()}
        server.requests.append(asked | {"path": url.path, "headers": self.headers})
        if server.script:
            status, body, headers = server.script.pop(0)
        elif refusal := server.refusal(unquote(url.path)[1:]):
            status, body, headers = refusal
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
        server.refusal = lambda symbol: (404, "", {}) if symbol == "GONE" else None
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
