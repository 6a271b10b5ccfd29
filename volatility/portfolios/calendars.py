"""The sessions of a book whose symbols keep different calendars. Dates are day numbers."""

import numpy as np

from volatility.arrays import Flags, Floats, Ints
from volatility.portfolios.paths import Paths

_WEEKS = 4  # that show on which days a symbol trades
_SATURDAY = 5


def weekday(days: Ints | int) -> Ints:
    """0 for Monday."""
    return (np.asarray(days, np.int64) + 3) % 7


def is_weekend(days: Ints | int) -> Flags:
    """Saturday or Sunday."""
    return weekday(days) >= _SATURDAY


def trading_weeks(paths: Paths, day: int) -> Flags:
    """Symbol x weekday: whether it has lately traded on at least half of those days."""
    edges = np.arange(day - 7 * _WEEKS, day + 1)
    traded = np.isfinite(paths.returns_on(edges)).reshape(paths.size, _WEEKS, 7).sum(axis=1)
    usual: Flags = (2 * traded >= traded.max(axis=1, keepdims=True)) & (traded > 0)
    return usual[:, np.argsort(weekday(edges[1:8]))]


def book_week(weeks: Flags) -> Flags:
    """By weekday: Monday to Friday, and a day of the weekend if every symbol trades on it."""
    active = weeks[weeks.any(axis=1)]
    week: Flags = (np.arange(7) < _SATURDAY) | (active.all(axis=0) & bool(len(active)))
    return week


def sessions_ahead(weeks: Flags, week: Flags, day: int) -> Ints:
    """Each symbol's own sessions up to the book's next: on a Friday, three for a coin."""
    coming = weekday(day + np.arange(1, 8))
    until_next = coming[: week[coming].argmax() + 1]
    sessions: Ints = np.maximum(weeks[:, until_next].sum(axis=1), 1)
    return sessions


def shared_sessions(paths: Paths, weights: Floats, week: Flags, first: int, last: int) -> Ints:
    """The dates on which at least half of the weight that was listed then has traded."""
    traded, days = paths.traded(weights, first, last), np.arange(first, last + 1)
    listed = listed_weight(paths, weights, first, last)
    sessions: Ints = days[(traded > 0) & (traded >= 0.499 * listed) & week[weekday(days)]]
    return sessions


def listed_weight(paths: Paths, weights: Floats, first: int, last: int) -> Floats:
    """For each date of a range, the total weight of the symbols whose paths span it."""
    begin, end = paths.spans()
    size, weights = last - first + 1, weights * (begin <= end)
    joined, left = (
        np.bincount((days - first).clip(0, size), weights, size + 1) for days in (begin, end + 1)
    )
    return np.cumsum(joined - left, dtype=np.float64)[:-1]


def period_edges(sessions: Ints, count: int) -> Ints:
    """The last `count` sessions, after the date from which the first of them is measured."""
    return np.append(sessions[:1] - 1, sessions)[-count - 1 :]
