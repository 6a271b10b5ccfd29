"""Prices from an HTTP(S) address that answers with a file."""

import logging
import time
from datetime import date
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from pathlib import PurePosixPath
from string import Formatter
from urllib.parse import quote

import httpx

from schemas.delivery import Delivery
from schemas.errors import SourceUnavailableError, VolmillError
from schemas.settings.secrets import (
    ENVIRONMENT_VARIABLE,
    SHORTEST_KEY,
    expanded,
    masked,
    redacted,
    secrets_in,
    secrets_in_headers,
)
from schemas.settings.source import Source
from sources.files.formats.delimited import kind_of_other_text
from sources.files.reader import read_reply
from sources.live.feed import RefusedError, TransientError

SILENCE_SECONDS = 30
REPLY_SECONDS = 300
REPLY_BYTES = 256 * 2**20
_TRANSIENT_STATUSES = {408, 425, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524}


class Url:
    """A URL template, asked once for each symbol, or once in all."""

    def __init__(self, source: Source) -> None:
        assert source.url
        self._source = source
        headers = source.headers or {}
        self.secrets = secrets_in(source.url) + secrets_in_headers(headers)
        # Doubled braces keep the variables as they are while the other fields are filled in.
        self._template = ENVIRONMENT_VARIABLE.sub(r"${{\1}}", source.url)
        self.takes_start = any(part[1] == "start" for part in Formatter().parse(self._template))
        self.origins = {
            masked(source.url).replace("{symbol}", quote(symbol or "", safe="")): symbol
            for symbol in source.symbols or [source.symbol]
        }
        self._headers = {name: expanded(value, in_url=False) for name, value in headers.items()}
        if not all(f"{name}{value}".isascii() for name, value in self._headers.items()):
            raise VolmillError(f"{source.label}: headers must be ASCII text.")
        # Both log each request's URL or headers, keys and all.
        for name in ("httpx", "httpcore"):
            logging.getLogger(name).setLevel(logging.WARNING)
        self._client = httpx.Client(
            timeout=SILENCE_SECONDS,
            follow_redirects=True,
            event_hooks={"request": [self._drop_headers_on_redirect]},
        )
        self._requested = httpx.URL()

    def fetch(self, origin: str, start: date, end: date) -> Delivery:
        """One request's prices."""
        symbol = self.origins[origin]
        filled = self._template.format(symbol=quote(symbol or "", safe=""), start=start, end=end)
        try:
            content = self._download(origin, httpx.URL(expanded(filled, in_url=True)))
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError) as error:
            raise VolmillError(
                f"{origin}: the request cannot be made ({error}). Check url."
            ) from None
        except httpx.HTTPError as error:
            lasting = "CERTIFICATE" in str(error) or isinstance(error, httpx.TooManyRedirects)
            kind = SourceUnavailableError if lasting else TransientError
            raise kind(f"{origin}: no reply ({type(error).__name__}: {error}).") from None
        return self._prices(origin, self._without_keys(content), symbol)

    def close(self) -> None:
        """Close the connections."""
        self._client.close()

    def _download(self, origin: str, url: httpx.URL) -> bytes:
        self._requested = url
        deadline = time.monotonic() + REPLY_SECONDS
        content = bytearray()
        with self._client.stream("GET", url, headers=self._headers) as response:
            _check_status(origin, response)
            for part in response.iter_bytes():
                content += part
                if len(content) > REPLY_BYTES:
                    raise VolmillError(
                        f"{origin}: the reply is over {REPLY_BYTES // 2**20} MB. "
                        "Download it, and give it to volmill as a file."
                    )
                if time.monotonic() > deadline:
                    raise SourceUnavailableError(
                        f"{origin}: the reply took over {REPLY_SECONDS} s."
                    )
        return bytes(content)

    def _drop_headers_on_redirect(self, request: httpx.Request) -> None:
        """A redirect to another server must not take the key along."""
        url, first = request.url, self._requested
        same_port = (url.scheme, url.port) in ((first.scheme, first.port), ("https", None))
        if url.host != first.host or not same_port:
            for name in self._headers:
                request.headers.pop(name, None)

    def _without_keys(self, content: bytes) -> bytes:
        """Error pages echo the key. A short or numeric value is left: it may be in a price."""
        keys = [
            key for key in self.secrets if len(key) >= SHORTEST_KEY and key.strip("0123456789.-")
        ]
        return redacted(content.decode("latin-1"), keys).encode("latin-1") if keys else content

    def _prices(self, origin: str, content: bytes, symbol: str | None) -> Delivery:
        opening = content[:200].decode("utf-8-sig", errors="replace").strip()
        if kind_of_other_text(opening):
            raise SourceUnavailableError(_no_prices(origin, opening))
        try:
            delivery = read_reply(
                content, origin, self._source.model_copy(update={"symbol": symbol})
            )
        except VolmillError:
            # "No data", "Exceeded the daily limit", or a header alone.
            if content.strip().count(b"\n") == 0 or not any(map(str.isdigit, opening)):
                raise SourceUnavailableError(_no_prices(origin, opening)) from None
            raise
        # "download" or "query" at the end of an address is no symbol, as "SPY.csv" is.
        if delivery.guessed_symbols and not PurePosixPath(self._requested.path).suffix:
            raise VolmillError(f'{origin}: the reply names no symbol. Set symbol = "..." for it.')
        return delivery


def _no_prices(origin: str, opening: str) -> str:
    what = kind_of_other_text(opening) or "a message"
    quoted = f": {opening[:120]!r}" if opening and not opening.startswith("<") else ""
    return (
        f"{origin}: the reply is {what}, not a table of prices{quoted}. What is stored stays as it "
        "is. If this lasts, check the symbol and the key, and that url asks for CSV."
    )


def _check_status(origin: str, response: httpx.Response) -> None:
    status = response.status_code
    if status == HTTPStatus.OK:
        return
    answer = f"{origin}: HTTP {status} {httpx.codes.get_reason_phrase(status)}".rstrip()
    if status in _TRANSIENT_STATUSES:
        wait = _retry_after(response.headers.get("Retry-After", ""))
        raise TransientError(
            f"{answer}{f', for another {wait:.0f} s' if wait else ''}. A later run may succeed.",
            rate_limited=status == HTTPStatus.TOO_MANY_REQUESTS or wait > 0,
            wait=wait,
        )
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        raise RefusedError(f"{answer}. Check the key, and what it gives access to.")
    raise SourceUnavailableError(f"{answer}. If this lasts, check the symbol and url.")


def _retry_after(header: str) -> float:
    """Seconds, from a number or a date."""
    if header.isdecimal():
        return float(header)
    try:
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    except ValueError:
        return 0.0
