"""The dates that a portfolio has rows for, and the fingerprint of each."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from volatility.arrays import Flags, Ints
from volatility.portfolios.calendars import is_weekend
from volatility.portfolios.holdings import LONGEST_CLOSURE, Holdings

# Raise it when a release gives other figures for the same inputs: all rows are then made again.
METHOD_VERSION = 5


class Session(NamedTuple):
    """A date's row, as it should be."""

    day: int
    n_positions: int
    fingerprint: int
    # Some of its forecasts predate a change to their prices. A row that is made now mixes the two,
    # so it is stamped otherwise, and made again once they agree.
    outdated: bool

    @property
    def stamp(self) -> int:
        """The fingerprint of a row that is made now."""
        return self.fingerprint ^ self.outdated


def list_sessions(holdings: Holdings, days: Ints, allowed: int, settings: str) -> Iterator[Session]:
    """Of the `days` on which the model has any forecast, the portfolio's own.

    Those are the days on which a position trades, but for a weekend that another sits out. Once
    all have fallen silent, every day counts, so that the status can say so.
    """
    forecasts = holdings.forecasts
    for day in days.tolist():
        if (book := holdings.book(day)) is None:
            continue
        found = forecasts.find(book.stated.symbols, day)
        live = found[(found >= 0) & ~is_stale(holdings, found, day, allowed)]
        trades = forecasts.days[live] == day
        waits = ~trades & (forecasts.values("target_date", live) > day)
        if len(live) and (not trades.any() or (is_weekend(day) and waits.any())):
            continue
        factors = holdings.factors(day)
        used = forecasts.find(factors, day)
        digest = hashlib.blake2b(f"{METHOD_VERSION} {settings} {book.day}".encode(), digest_size=8)
        for each in holdings.books(day - LONGEST_CLOSURE, day):
            digest.update(f"{each.day}".encode() + each.digest)
        digest.update(forecasts.values("fingerprint", used, 0).tobytes())
        digest.update(holdings.priced_closes(day).tobytes())
        fingerprint = int.from_bytes(digest.digest(), signed=True)
        outdated = bool(forecasts.values("outdated", used, 0).any())
        yield Session(day, book.rows.height, fingerprint, outdated)


def is_stale(holdings: Holdings, found: Ints, day: int, allowed: int) -> Flags:
    """Whether more weekdays than are allowed have passed since each forecast's session was due."""
    due = np.nan_to_num(holdings.forecasts.values("target_date", found), nan=day + 1)
    missed = np.busday_count(
        due.astype(np.int64).view("datetime64[D]"), np.datetime64(day + 1, "D")
    )
    stale: Flags = missed > allowed
    return stale
