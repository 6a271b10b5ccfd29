"""What all live sources share: whom to ask first, for which span, and when to give up."""

import math
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import chain
from typing import Protocol

import polars as pl

from schemas.delivery import Delivery, Document, IngestResult
from schemas.errors import SourceUnavailableError, VolmillError
from schemas.settings.secrets import redacted
from schemas.settings.source import Source
from sources.file_sources import settings_of
from sources.live import market_hours
from sources.live.retries import PaymentRequiredError, RateLimitError, RefusedError, TransientError

BEGINNING = date(1900, 1, 1)
OVERLAP = timedelta(days=14)  # several sessions, even across the longest holidays
SHORT_HISTORY = timedelta(days=400)  # trial plans and default page sizes give a year or less
FAILURES_IN_A_ROW = 3

# A live document's `stamp` says how its last request went.
_FAILED, _REPEATED = "failed", "repeated"
_FAILURES_OF_THE_SOURCE = (TransientError, RefusedError, PaymentRequiredError)

Store = Callable[[Delivery | VolmillError], IngestResult]


@dataclass(frozen=True)
class Reply:
    """A vendor's prices, and what it knows of the newest day that was asked for."""

    delivery: Delivery
    missing: VolmillError | None = None  # its session has ended, but there is no close
    still_trading: bool = False


class Vendor(Protocol):
    """One kind of live source."""

    takes_start: bool
    # Each request's name, the same on every night and free of secrets, and its symbol if just one.
    origins: dict[str, str | None]
    secrets: list[str]  # what must never reach a message or a table

    def fetch(self, origin: str, start: date, end: date) -> Reply:
        """The prices from `start` through `end`, after any retries."""

    def close(self) -> None:
        """Let go of any connection."""


class Feed:
    """One run's requests to a vendor."""

    def __init__(self, vendor: Vendor, source: Source, end: date, skip: Collection[str]) -> None:
        self._vendor = vendor
        self._settings = settings_of(source)
        self._beginning = source.start or BEGINNING
        calendar = source.calendar
        self._closed = market_hours.last_closed_day(calendar) if calendar else date.max
        self._end = min(end, self._closed)
        self._opened = time.time_ns()
        self._documents: Mapping[str, Document] = {}
        self._reached: Mapping[str, tuple[date, date]] = {}
        self._failures: Counter[bool] = Counter()  # in a row, by whether the origin has prices
        self.origins = [origin for origin, symbol in vendor.origins.items() if symbol not in skip]
        self.failed: list[Document] = []  # for the store to remember
        self.still_trading: set[str] = set()

    def pull(
        self,
        documents: Mapping[str, Document],
        reached: Mapping[str, tuple[date, date]],
        store: Store,
        progress: Callable[[str], None],
    ) -> None:
        """Hand `store` each origin's new prices, or why there are none.

        `reached` has the first and last date that each has given so far.
        """
        self._documents, self._reached = documents, reached
        left = []
        for number, origin in enumerate(sorted(self.origins, key=self._staleness), 1):
            if not (start := self._start(origin)):
                continue
            # A plan may refuse new symbols and still serve the others, so they are counted apart.
            if self._failures[origin in reached] >= FAILURES_IN_A_ROW:
                left.append(origin)
                continue
            progress(f"Fetching {origin} ({number:,} of {len(self.origins):,})")
            # After a gap, as for a symbol that is new to a table, the whole history is needed.
            if self._request(origin, start, store).left_gap and start != self._beginning:
                overdue = replace(self._document(origin), reread_on=date.min)
                self._documents = {**self._documents, origin: overdue}
                self._request(origin, self._beginning, store)
        if left:
            store(
                SourceUnavailableError(
                    f"{left[0]}: not asked for, since the source keeps failing or limits requests. "
                    f"The next run begins with the {len(left):,} that were left."
                )
            )

    def _staleness(self, origin: str) -> tuple[int, date]:
        """By prices alone, symbols that no longer trade would take the whole of a quota."""
        return self._document(origin).modified, max(self._reached.get(origin, [date.min]))

    def _document(self, origin: str) -> Document:
        return self._documents.get(origin) or Document(origin, 0, live=True)

    def _is_known(self, origin: str) -> bool:
        """Whether it has given prices under today's settings."""
        document = self._document(origin)
        return origin in self._reached and (document.layout, document.options) == self._settings

    def _start(self, origin: str) -> date | None:
        """The first date to ask for; None if all is there."""
        if not self._is_known(origin):
            return self._beginning if self._beginning <= self._end else None
        document, (earliest, newest) = self._document(origin), self._reached[origin]
        if self._end < newest:
            return None
        # A reply does not show that it was cut short, so the whole history is asked for again.
        is_due = (document.reread_on or date.max) <= market_hours.now().date()
        is_short = newest - earliest < SHORT_HISTORY and earliest - self._beginning > OVERLAP
        # Not twice running, or a vendor that gives only the oldest rows would get no further.
        if is_due or (is_short and document.stamp != _REPEATED) or not self._vendor.takes_start:
            return self._beginning
        return max(self._beginning, newest - OVERLAP)

    def _request(self, origin: str, start: date, store: Store) -> IngestResult:
        try:
            reply = self._vendor.fetch(origin, start, self._end)
            chunks = self._finished(_not_empty(origin, reply.delivery.chunks))
        except VolmillError as error:
            self._note_failure(origin, error)
            return store(self._without_secrets(error))
        self._failures[origin in self._reached] = 0
        result = store(
            replace(reply.delivery, chunks=chunks, documents=[self._answered(origin, start)])
        )
        if reply.missing:
            store(reply.missing)
        if reply.still_trading and (symbol := self._vendor.origins[origin]):
            self.still_trading.add(symbol)
        return result

    def _answered(self, origin: str, start: date) -> Document:
        """The record of a request. A first one is repeated on a later day."""
        layout, options = self._settings
        document = Document(origin, self._opened, live=True, layout=layout, options=options)
        if not self._is_known(origin):
            return replace(document, reread_on=market_hours.now().date() + timedelta(days=1))
        if start == self._beginning:
            return replace(document, stamp=_REPEATED)
        return replace(document, reread_on=self._document(origin).reread_on)

    def _note_failure(self, origin: str, error: VolmillError) -> None:
        """Count it against the source. The origin keeps its turn only if a limit stopped it."""
        document, has_prices = self._document(origin), origin in self._reached
        if isinstance(error, RateLimitError) and error.wait < math.inf:
            self._failures.update(dict.fromkeys([False, True], FAILURES_IN_A_ROW))
        # One that failed before says little of the source, and must not hold up the rest.
        elif document.stamp != _FAILED and isinstance(error, _FAILURES_OF_THE_SOURCE):
            is_quota = isinstance(error, RateLimitError)
            self._failures[has_prices] += FAILURES_IN_A_ROW if is_quota else 1
        keeps_turn = isinstance(error, RateLimitError | PaymentRequiredError)
        modified = document.modified if keeps_turn else self._opened
        self.failed.append(replace(document, modified=modified, stamp=_FAILED))

    def _finished(self, chunks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """The rows without the bar of a session that is still open."""
        try:
            for chunk in chunks:
                yield chunk.filter((pl.col("date") - self._closed).dt.total_days().ne_missing(1))
        except VolmillError as error:
            raise self._without_secrets(error) from None

    def _without_secrets(self, error: VolmillError) -> VolmillError:
        """A new error, since the old one's traceback and cause may show the address."""
        kind = SourceUnavailableError if isinstance(error, SourceUnavailableError) else VolmillError
        return kind(redacted(str(error), self._vendor.secrets))


def _not_empty(origin: str, chunks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    filled = (chunk for chunk in chunks if chunk.height)
    first = next(filled, None)
    if first is None:
        raise SourceUnavailableError(
            f"{origin}: the reply holds no prices. What is stored stays as it is."
        )
    return chain([first], filled)
