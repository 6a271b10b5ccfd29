"""What all live sources share: the span to ask for, pacing, retries, and giving up."""

import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from datetime import date, timedelta
from itertools import chain
from typing import Protocol

import polars as pl
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt

from schemas.delivery import Delivery, Document
from schemas.errors import SourceUnavailableError, VolmillError
from schemas.settings.secrets import redacted
from schemas.settings.source import Source
from sources.file_sources import settings_of
from sources.live.market_hours import last_closed_day

BEGINNING = date(1900, 1, 1)
OVERLAP = timedelta(days=14)  # several sessions, even across the longest holidays
ATTEMPTS = 4
FIRST_WAIT_SECONDS = 1
RATE_LIMIT_WAIT_SECONDS = 15
LONGEST_WAIT_SECONDS = 120
FAILURES_IN_A_ROW = 3


class TransientError(SourceUnavailableError):
    """A failure that asking again may mend."""

    def __init__(self, message: str, *, rate_limited: bool = False, wait: float = 0) -> None:
        super().__init__(message)
        self.rate_limited, self.wait = rate_limited, wait


class RefusedError(VolmillError):
    """The source does not accept the credentials."""


class Vendor(Protocol):
    """One kind of live source."""

    takes_start: bool
    # Each request's name, the same on every night and free of secrets, and its symbol if just one.
    origins: dict[str, str | None]
    secrets: list[str]  # what must never reach a message or a table

    def fetch(self, origin: str, start: date, end: date) -> Delivery:
        """One attempt at the prices from `start` through `end`."""

    def close(self) -> None:
        """Let go of any connection."""


class Feed:
    """Requests to a vendor, paced and retried."""

    def __init__(self, vendor: Vendor, source: Source, end: date, skip: Collection[str]) -> None:
        self._vendor, self._source = vendor, source
        self._settings = settings_of(source)
        self.origins = [origin for origin, symbol in vendor.origins.items() if symbol not in skip]
        self.beginning = source.start or BEGINNING
        self._closed = last_closed_day(source.calendar) if source.calendar else date.max
        self.end = min(end, self._closed)
        self._next_request = 0.0
        self._failures = 0

    def resume_from(self, origin: str, reached: Mapping[str, tuple[str, date]]) -> date | None:
        """The first date to ask for, given what earlier requests reached; None if all is there."""
        settings, newest = reached.get(origin, (None, self.beginning))
        is_known = settings == "".join(self._settings)
        if self.end < (newest if is_known else self.beginning):
            return None
        if is_known and self._vendor.takes_start:
            return max(self.beginning, newest - OVERLAP)
        return self.beginning

    def fetch(self, origin: str, start: date) -> Delivery | VolmillError:
        """One request's prices, or why there are none. Raises once the source is given up."""
        if self._failures >= FAILURES_IN_A_ROW:
            left = len(self.origins) - self.origins.index(origin)
            raise SourceUnavailableError(
                f"{origin}: not asked for, since the source keeps failing or limits requests. "
                f"The next run makes up for the {left:,} that were left."
            )
        retrying = Retrying(
            retry=retry_if_exception(_is_worth_retrying),
            wait=_retry_wait,
            stop=stop_after_attempt(ATTEMPTS),
            reraise=True,
        )
        try:
            delivery = retrying(self._attempt, origin, start)
        except VolmillError as error:
            if isinstance(error, TransientError | RefusedError):
                limited = isinstance(error, TransientError) and error.rate_limited
                self._failures += FAILURES_IN_A_ROW if limited else 1
            return self._without_secrets(error)
        self._failures = 0
        layout, options = self._settings
        document = Document(origin, time.time_ns(), live=True, layout=layout, options=options)
        return replace(delivery, chunks=self._finished(delivery), documents=[document])

    def _attempt(self, origin: str, start: date) -> Delivery:
        if self._source.requests_per_minute:
            time.sleep(max(0.0, self._next_request - time.monotonic()))
            self._next_request = time.monotonic() + 60 / self._source.requests_per_minute
        delivery = self._vendor.fetch(origin, start, self.end)
        chunks = (chunk for chunk in delivery.chunks if chunk.height)
        first = next(chunks, None)
        if first is None:
            raise SourceUnavailableError(
                f"{origin}: the reply holds no prices. What is stored stays as it is."
            )
        return replace(delivery, chunks=chain([first], chunks))

    def _finished(self, delivery: Delivery) -> Iterator[pl.DataFrame]:
        """The rows without the bar of a session that is still open."""
        try:
            for chunk in delivery.chunks:
                yield chunk.filter((pl.col("date") - self._closed).dt.total_days().ne_missing(1))
        except VolmillError as error:
            raise self._without_secrets(error) from None

    def _without_secrets(self, error: VolmillError) -> VolmillError:
        """A new error, since the old one's traceback and cause may show the address."""
        kind = SourceUnavailableError if isinstance(error, SourceUnavailableError) else VolmillError
        return kind(redacted(str(error), self._vendor.secrets))


def _is_worth_retrying(error: BaseException) -> bool:
    return isinstance(error, TransientError) and error.wait <= LONGEST_WAIT_SECONDS


def _retry_wait(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    assert isinstance(error, TransientError)
    first = RATE_LIMIT_WAIT_SECONDS if error.rate_limited and not error.wait else FIRST_WAIT_SECONDS
    return max(error.wait, first * 2.0 ** (state.attempt_number - 1))
