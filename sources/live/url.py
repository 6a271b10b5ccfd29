"""Prices from an HTTP(S) address that answers with a file, whole or in pages."""

import logging
import re
import time
from collections.abc import Iterator
from datetime import date
from functools import partial
from pathlib import PurePosixPath
from string import Formatter
from urllib.parse import quote

import httpx
import polars as pl

from schemas.delivery import Delivery
from schemas.errors import SourceUnavailableError, VolmillError
from schemas.settings import secrets
from schemas.settings.source import Source
from sources.files.reader import read_reply
from sources.live import http_replies
from sources.live.feed import Reply
from sources.live.retries import Requests, TransientError

SILENCE_SECONDS = 30
REPLY_SECONDS = 300
REPLY_BYTES = 256 * 2**20
MOST_PAGES = 2000
_CURSOR_PARAMETER = re.compile(r"&[^&=]*=\{cursor\}|(?<=\?)[^&=]*=\{cursor\}&?")


class Url:
    """A URL template, asked once for each symbol, or once in all."""

    def __init__(self, source: Source) -> None:
        assert source.url
        self._source = source
        headers = source.headers or {}
        self.secrets = secrets.secrets_in(source.url) + secrets.secrets_in_headers(headers)
        # Doubled braces keep the variables as they are while the other fields are filled in.
        self._template = secrets.ENVIRONMENT_VARIABLE.sub(r"${{\1}}", source.url)
        self.takes_start = any(part[1] == "start" for part in Formatter().parse(self._template))
        self.origins = {
            secrets.masked(source.url).replace("{symbol}", quote(symbol or "", safe="")): symbol
            for symbol in source.symbols or [source.symbol]
        }
        self._headers = {name: secrets.expanded(headers[name], in_url=False) for name in headers}
        if not all(f"{name}{value}".isascii() for name, value in self._headers.items()):
            raise VolmillError(f"{source.label}: headers must be ASCII text.")
        # Both log each request's URL or headers, keys and all.
        for name in ("httpx", "httpcore"):
            logging.getLogger(name).setLevel(logging.WARNING)
        self._client = httpx.Client(
            timeout=SILENCE_SECONDS,
            follow_redirects=True,
            event_hooks={"request": [self._drop_headers_elsewhere]},
        )
        self._requests = Requests(source.requests_per_minute)
        self._first_page = httpx.URL()

    def fetch(self, origin: str, start: date, end: date) -> Reply:
        """The prices on all of a reply's pages."""
        try:
            pages = list(self._pages(origin, start, end))
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError) as error:
            # Its text would quote the part of the address that is wrong, which may be a password.
            raise VolmillError(
                f"{origin}: the request cannot be made ({type(error).__name__}). "
                "Check url and headers, and percent-encode any password."
            ) from None
        chunks = [chunk for page in pages for chunk in page.chunks]
        if len(pages) > 1 and chunks:
            chunks = [pl.concat(chunks, how="diagonal")]
        return Reply(Delivery(chunks, pages[0].guessed_symbols))

    def close(self) -> None:
        """Close the connections."""
        self._client.close()

    def _pages(self, origin: str, start: date, end: date) -> Iterator[Delivery]:
        address = partial(self._address, self.origins[origin] or "", start, end)
        url = self._first_page = address(None)
        asked: set[httpx.URL] = set()
        room = REPLY_BYTES
        while url not in asked and len(asked) < MOST_PAGES:
            response, content = self._requests.make(partial(self._download, origin, url, room))
            is_first, room = not asked, room - len(content)
            asked.add(url)
            if not is_first and not content.strip():
                return
            yield (page := self._prices(origin, content))
            # Some vendors name a next page on every one, until one is empty.
            if not page.chunks and not http_replies.has_rows(content):
                return
            following = http_replies.next_page(response)
            prices = sum(chunk.height for chunk in page.chunks)
            if isinstance(following, httpx.URL):
                url = self._with_keys(following)
            elif following and "{cursor}" in self._template:
                url = address(following)
            elif following or (
                is_first and http_replies.counts_more_pages(response, content, prices)
            ):
                raise VolmillError(
                    f"{origin}: the reply is one page of several, so nothing was stored. If the "
                    "vendor sends a cursor in a header, add its parameter to url, as in "
                    "&cursor={cursor}; else ask for a larger page."
                )
            else:
                return
        raise SourceUnavailableError(
            f"{origin}: the reply's pages repeat, or are over {MOST_PAGES:,}. Nothing was stored."
        )

    def _address(self, symbol: str, start: date, end: date, cursor: str | None) -> httpx.URL:
        template = self._template if cursor else _CURSOR_PARAMETER.sub("", self._template)
        filled = template.format(
            symbol=quote(symbol, safe=""), start=start, end=end, cursor=quote(cursor or "", safe="")
        )
        return httpx.URL(secrets.expanded(filled, in_url=True))

    def _with_keys(self, link: httpx.URL) -> httpx.URL:
        """A link to the next page, with the login and keys that vendors leave out of it."""
        if not self._is_same_server(link):
            return link
        for name, value in self._first_page.params.items():
            if value in self.secrets and name not in link.params:
                link = link.copy_add_param(name, value)
        return link.copy_with(userinfo=self._first_page.userinfo)

    def _download(self, origin: str, url: httpx.URL, room: int) -> tuple[httpx.Response, bytes]:
        deadline = time.monotonic() + REPLY_SECONDS
        received = bytearray()
        try:
            with self._client.stream("GET", url, headers=self._headers) as response:
                for part in response.iter_bytes():
                    received += part
                    if len(received) > room:
                        raise VolmillError(
                            f"{origin}: the reply is over {REPLY_BYTES // 2**20} MB. "
                            "Download it, and give it to volmill as a file."
                        )
                    if time.monotonic() > deadline:
                        raise SourceUnavailableError(
                            f"{origin}: the reply took over {REPLY_SECONDS} s."
                        )
        except (httpx.UnsupportedProtocol, httpx.LocalProtocolError):
            raise
        except httpx.HTTPError as error:
            lasting = "CERTIFICATE" in str(error) or isinstance(error, httpx.TooManyRedirects)
            kind = SourceUnavailableError if lasting else TransientError
            raise kind(f"{origin}: no reply ({type(error).__name__}: {error}).") from None
        content = self._without_keys(bytes(received))
        http_replies.check_reply(origin, response, content)
        return response, content

    def _is_same_server(self, url: httpx.URL) -> bool:
        first = self._first_page
        same_port = (url.scheme, url.port) in ((first.scheme, first.port), ("https", None))
        return url.host == first.host and same_port

    def _drop_headers_elsewhere(self, request: httpx.Request) -> None:
        """A redirect or a link to another server must not take the key along."""
        if not self._is_same_server(request.url):
            for name in self._headers:
                request.headers.pop(name, None)

    def _without_keys(self, content: bytes) -> bytes:
        """Error pages echo the key. A short or numeric value is left: it may be in a price."""
        long = (key for key in self.secrets if len(key) >= secrets.SHORTEST_KEY)
        keys = [key for key in long if key.strip("0123456789.-")]
        if not keys:
            return content
        return secrets.redacted(content.decode("latin-1"), keys).encode("latin-1")

    def _prices(self, origin: str, content: bytes) -> Delivery:
        layout = self._source.model_copy(update={"symbol": self.origins[origin]})
        try:
            delivery = read_reply(content, origin, layout)
        except VolmillError:
            if http_replies.has_rows(content):
                raise
            raise http_replies.no_prices(origin, content) from None
        # "download" or "query" at the end of an address is no symbol, as "SPY.csv" is.
        if delivery.guessed_symbols and not PurePosixPath(self._first_page.path).suffix:
            raise VolmillError(f'{origin}: the reply names no symbol. Set symbol = "..." for it.')
        return delivery
