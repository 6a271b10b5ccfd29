"""Pacing and retrying the requests to a vendor."""

import time
from collections.abc import Callable
from typing import TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt

from schemas.errors import SourceUnavailableError, VolmillError

ATTEMPTS = 4
FIRST_WAIT_SECONDS = 1
RATE_LIMIT_WAIT_SECONDS = 15
LONGEST_WAIT_SECONDS = 120

T = TypeVar("T")


class TransientError(SourceUnavailableError):
    """A failure that asking again may mend."""


class RateLimitError(TransientError):
    """The vendor takes no more requests for now, or for `wait` seconds if it says so."""

    def __init__(self, message: str, wait: float = 0) -> None:
        super().__init__(message)
        self.wait = wait


class PaymentRequiredError(SourceUnavailableError):
    """Either the quota is used up, or the plan does not cover this symbol."""


class RefusedError(VolmillError):
    """The source does not accept the credentials."""


class Requests:
    """Makes requests no faster than a source allows, and repeats those that may yet succeed."""

    def __init__(self, per_minute: float | None) -> None:
        self._per_minute = per_minute
        self._next_request = 0.0

    def make(self, request: Callable[[], T]) -> T:
        """The result of the first attempt that succeeds, else the last one's error."""
        retrying = Retrying(
            retry=retry_if_exception(_is_worth_retrying),
            wait=_retry_wait,
            stop=stop_after_attempt(ATTEMPTS),
            before=self._pace,
            reraise=True,
        )
        return retrying(request)

    def _pace(self, _: RetryCallState) -> None:
        if self._per_minute:
            time.sleep(max(0.0, self._next_request - time.monotonic()))
            self._next_request = time.monotonic() + 60 / self._per_minute


def _is_worth_retrying(error: BaseException) -> bool:
    if isinstance(error, RateLimitError):
        return error.wait <= LONGEST_WAIT_SECONDS
    return isinstance(error, TransientError)


def _retry_wait(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    backoff = 2.0 ** (state.attempt_number - 1)
    if not isinstance(error, RateLimitError):
        return FIRST_WAIT_SECONDS * backoff
    return max(error.wait, backoff) if error.wait else RATE_LIMIT_WAIT_SECONDS * backoff
