"""What an HTTP reply says besides prices: why there are none, and where the rest is."""

import math
import re
import time
from email.utils import parsedate_to_datetime
from http import HTTPStatus

import httpx

from schemas.errors import SourceUnavailableError, VolmillError
from sources.files.formats.delimited import kind_of_other_text
from sources.live.retries import PaymentRequiredError, RateLimitError, RefusedError, TransientError

MESSAGE_BYTES = 2000
_TRANSIENT_STATUSES = {408, 425, 500, 502, 503, 504, 520, 521, 522, 523, 524}
_WRONG_REQUEST_STATUSES = {400, 404, 413, 414, 422}  # whose limits are on one request's size
_ROW = re.compile(r"\d[^,;|\t]*[,;|\t].*\d|^\W*\d\S* +\d")
_LIMIT = re.compile(
    r"rate[ _-]?limit|too many requests|\bquotas?\b|call frequency|throttled|run (over|out of)\b|"
    r"(exceed|reach|hit)\w*\b[^\n,]{0,60}\b(limits?|requests|calls|credits)\b|"
    r"\b(limits?|allocation)\b[^\n,]{0,40}\b(exceeded|reach(ed)?)\b",
    re.IGNORECASE,
)
_SHORT_PERIOD = re.compile(r"minute|second", re.IGNORECASE)
_LONG_PERIOD = re.compile(r"hour|day|daily|month|quota", re.IGNORECASE)
_NEXT_PAGE_HEADER = re.compile(
    r"(?!.*(prev|before|current)).*(cursor|continuation|next[-_]?(page|token|url|link|offset))|(x-)?next$"
)
_ROW_COUNT_HEADER = re.compile(r"total[-_]?(count|records|results|rows|items)$|^x-total$")
_NOTHING = {"", "0", "-1", "null", "none", "false"}


def check_reply(origin: str, response: httpx.Response, content: bytes) -> None:
    """Raise if the status, or a short text in place of prices, tells of a failure."""
    status = response.status_code
    is_message = len(content) <= MESSAGE_BYTES and (
        status != HTTPStatus.OK or not has_rows(content)
    )
    text = _opening(content) if is_message else ""
    answer = f"{origin}: HTTP {status} {httpx.codes.get_reason_phrase(status)}".rstrip()
    wait = _retry_after(response.headers.get("Retry-After", ""))
    answer += f"{f', for another {wait:.0f} s' if wait else ''}{_quoted(text)}."
    is_transient = status in _TRANSIENT_STATUSES
    tells_of_limit = status not in _WRONG_REQUEST_STATUSES and _LIMIT.search(text)
    if status == HTTPStatus.TOO_MANY_REQUESTS or tells_of_limit or (is_transient and wait):
        # A limit by the hour or longer outlasts any retry.
        lasts = _LONG_PERIOD.search(text) and not _SHORT_PERIOD.search(text)
        raise RateLimitError(
            f"{answer} The vendor limits requests; a later run may succeed.",
            wait or (math.inf if lasts else 0),
        )
    if is_transient:
        raise TransientError(f"{answer} A later run may succeed.")
    if status == HTTPStatus.PAYMENT_REQUIRED:
        raise PaymentRequiredError(f"{answer} The quota is used up, or the plan lacks this symbol.")
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        raise RefusedError(f"{answer} Check the key, and what it gives access to.")
    if status != HTTPStatus.OK:
        raise SourceUnavailableError(f"{answer} If this lasts, check the symbol and url.")


def has_rows(content: bytes) -> bool:
    """Whether a reply has rows of numbers, below a header or in a JSON list."""
    opening = _opening(content)
    rows = re.split(r"[\r\n]|[}\]]\s*,", opening)[0 if opening.startswith("[") else 1 :]
    return not kind_of_other_text(opening) and any(_ROW.search(row[:500]) for row in rows)


def no_prices(origin: str, content: bytes) -> VolmillError:
    """The outage that a reply without rows stands for."""
    opening = _opening(content)
    kind = kind_of_other_text(opening) or "a message"
    return SourceUnavailableError(
        f"{origin}: the reply is {kind}, not a table of prices{_quoted(opening)}. "
        "What is stored stays as it is. If this lasts, check the symbol and the key, and that url "
        "asks for CSV."
    )


def next_page(response: httpx.Response) -> httpx.URL | str | None:
    """The address of the reply's next page, or its cursor; None if the reply names neither."""
    for link in response.links.values():
        if "next" in link.get("rel", "").lower().split():
            return response.url.join(link["url"])
    for name, value in response.headers.items():
        if _NEXT_PAGE_HEADER.match(name) and value.lower() not in _NOTHING | {"true"}:
            is_address = value.startswith(("http://", "https://", "/", "?"))
            return response.url.join(value) if is_address else value
    return None


def counts_more_pages(response: httpx.Response, content: bytes, prices: int) -> bool:
    """Whether the headers of a reply's first page say that it is not the only one."""
    # Rows may have been filtered out of the prices, but not out of the CSV or JSON.
    most_rows = max(prices, len(content.splitlines()), content.count(b"{"))
    for name, value in response.headers.items():
        if _ROW_COUNT_HEADER.search(name) and value.isdecimal() and float(value) > most_rows:
            return True
        if re.search(r"has[-_]?(more|next)", name) and value.lower() not in _NOTHING:
            return True
        if re.search(r"total[-_]?pages|page[-_]?count", name) and value not in {"", "0", "1"}:
            return True
    rows = re.search(r"(\d+)/(\d+)$", response.headers.get("Content-Range", ""))
    return rows is not None and int(rows[1]) + 1 < int(rows[2])


def _opening(content: bytes) -> str:
    return content[:100_000].decode("utf-8-sig", errors="replace").strip()


def _quoted(text: str) -> str:
    words = " ".join(text.split())
    return f": {words[:200]!r}" if words and not words.startswith("<") else ""


def _retry_after(header: str) -> float:
    """Seconds, from a number or a date."""
    if header.isdecimal():
        return float(header)
    try:
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    except ValueError:
        return 0.0
