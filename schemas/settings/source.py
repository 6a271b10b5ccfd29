"""One [[sources]] entry."""

import re
from datetime import date
from string import Formatter
from typing import Self

from pydantic import Field, field_serializer, field_validator, model_validator

from schemas.settings.file_format import FileFormat
from schemas.settings.secrets import ENVIRONMENT_VARIABLE, MASK, masked

KINDS = ("path", "yahoo", "url", "database")
URL_FIELDS = ("symbol", "start", "end", "cursor")

_KINDS_THAT_TAKE = {
    "symbols": ("url",),
    "headers": ("url",),
    "query": ("database",),
    "start": ("yahoo", "url", "database"),
    "requests_per_minute": ("yahoo", "url"),
}


class Source(FileFormat):
    """Where prices come from, and what is known of their market."""

    path: str | None = Field(default=None, min_length=1)
    """A file, folder or glob, relative to the project."""
    yahoo: tuple[str, ...] | None = Field(default=None, min_length=1)
    """Symbols to fetch from Yahoo Finance."""
    url: str | None = Field(default=None, repr=False)
    """An HTTP(S) address; may hold `{symbol}`, `{start}`, `{end}`, `{cursor}` and `${VARIABLE}`."""
    symbols: tuple[str, ...] | None = Field(default=None, min_length=1)
    """The symbols that `url` is asked for, one request each."""
    headers: dict[str, str] | None = Field(default=None, repr=False)
    """HTTP headers for `url`; values may hold `${VARIABLE}`."""
    database: str | None = Field(default=None, repr=False)
    """`postgresql://...` or `sqlite:///FILE`; may hold `${VARIABLE}`."""
    query: str | None = None
    """The SELECT to run on `database`, which may hold `{start}` and `{end}`."""
    start: date | None = None
    """The first date to ask a live source for; by default, all it has."""
    requests_per_minute: float | None = Field(default=None, gt=0)
    """The most requests that `url` or `yahoo` may make in a minute."""
    calendar: str | None = None
    """The exchange's code in exchange_calendars, such as XNYS."""
    allow_non_positive: bool = False
    """Accept zero and negative prices, as spreads and some futures have."""
    max_sessions_behind: int | None = Field(default=None, ge=0)
    """The sessions by which this source's prices may lag, as when they are released weekly."""

    @property
    def label(self) -> str:
        """A short name for messages, free of secrets."""
        address = self.url or self.database
        return self.path or (masked(address).partition("?")[0] if address else "Yahoo")

    @field_serializer("url", "database", when_used="json-unless-none")
    def _masked_address(self, address: str) -> str:
        return masked(address)

    @field_serializer("headers", when_used="json-unless-none")
    def _masked_headers(self, headers: dict[str, str]) -> dict[str, str]:
        return {name: value if "${" in value else MASK for name, value in headers.items()}

    @field_validator("path")
    @classmethod
    def _no_address(cls, path: str | None) -> str | None:
        if path and re.match(r"[\w+]+://", path):  # a path is shown and stored unmasked
            raise ValueError("this takes a file or folder. For an address, use url or database.")
        return path

    @field_validator("yahoo", "symbols")
    @classmethod
    def _plain_symbols(cls, symbols: tuple[str, ...] | None) -> tuple[str, ...] | None:
        for symbol in symbols or ():
            if not symbol.strip(".") or symbol != symbol.strip() or not symbol.isprintable():
                raise ValueError(f"{symbol!r} is not a symbol.")
        return symbols and tuple(dict.fromkeys(symbols))

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        kinds = [kind for kind in KINDS if getattr(self, kind) is not None]
        if len(kinds) != 1:
            found = f", not {' and '.join(kinds)}" if kinds else ""
            raise ValueError(f"Give exactly one of path, yahoo, url and database{found}.")
        for key, takers in _KINDS_THAT_TAKE.items():
            if getattr(self, key) is not None and kinds[0] not in takers:
                raise ValueError(f"{key} goes with {' or '.join(takers)}, not with {kinds[0]}.")
        if self.database is not None and not self.query:
            raise ValueError('database needs a query, such as "SELECT symbol, date, close FROM t".')
        if self.url is not None:
            _check_url(self.url, self.symbols)
        return self


def _check_url(url: str, symbols: tuple[str, ...] | None) -> None:
    if not re.match(r"https?://[^/?#]|\$\{", url, re.IGNORECASE):
        raise ValueError("url must start with https:// or http:// and a host.")
    try:
        parts = list(Formatter().parse(ENVIRONMENT_VARIABLE.sub("", url)))
    except ValueError:
        raise ValueError("url has an unmatched brace. Write a literal one as %7B or %7D.") from None
    fields = {field for _, field, _, _ in parts if field is not None}
    if unknown := fields.difference(URL_FIELDS):
        raise ValueError(
            "url takes {symbol}, {start}, {end}, {cursor} and ${VARIABLE}, "
            f"not {{{min(unknown)}}}."
        )
    if any(how or (spec and field not in ("start", "end")) for _, field, spec, how in parts):
        raise ValueError("In url, only dates take a format, as in {start:%Y%m%d}.")
    if "symbol" in fields and not symbols:
        raise ValueError('url holds {symbol}, so list them: symbols = ["AAPL", "MSFT"].')
    if symbols and "symbol" not in fields:
        raise ValueError("symbols needs a {symbol} in url, or each would get the same prices.")
