"""The terms that depend on the date of the session that is forecast."""

import numpy as np

from volatility.arrays import Days, Floats, Ints
from volatility.compilation import compiled
from volatility.screening import Screen
from volatility.sessions import WEEKDAYS

DATED_SESSIONS = 21  # for which earnings are expected by date

# Companies report every 13 weeks, on the same weekday. As 52 weeks are short of a year, the date
# now and then slips by a week. The weights are the rounded estimates of one term for each lag.
_WEEKS_AGO = np.array([13, 26, 39, 52, 53, 65, 78, 91, 104, 105, 156, 157, 208, 209])
_WEIGHTS = np.array([28, 15, 15, 37, 6, 15, 10, 10, 22, 12, 13, 16, 7, 7]) / 100
_NEIGHBOUR = 0.2  # the weight of the day before and the day after
_REACH = 7 * int(_WEEKS_AGO[0]) - 1  # days ahead from which the term would need unknown days

_WEEKLY_DECAY = 0.5 ** (1 / 100)
_PRIOR_WEEKS = 10  # of no weekday effect, which the evidence has to outweigh
_LONGEST_BREAK = 4  # days from one session to the next
_THURSDAY = 3  # the weekday of day 0


def coming_sessions(screen: Screen, rows: Ints) -> Days:
    """Row x its own date and the next DATED_SESSIONS. Only the first of those knows of holidays."""
    sessions = np.empty((len(rows), 1 + DATED_SESSIONS), np.int32)
    sessions[:, 0], sessions[:, 1] = screen.histories.days[rows], screen.target_dates(rows)
    masks = screen.week_masks(rows)
    _fill_sessions(sessions, np.where(masks, masks, WEEKDAYS))
    return sessions


class Seasons:
    """What each history's past says of coming dates.

    `events` marks the days that looked like news, and `sizes` has each day's move against the
    usual one. Both are 0 on average.
    """

    def __init__(self, days: Days, bounds: Ints, events: Floats, sizes: Floats) -> None:
        first, last = days[bounds[:-1]].astype(np.int64), days[bounds[1:] - 1]
        # Each history gets a slot for every calendar day from a week before it to _REACH after it.
        edges = np.append(0, np.cumsum(last - first + 7 + _REACH))
        self._days = days
        self._slots = days + np.repeat(edges[:-1] + 7 - first, np.diff(bounds))
        by_day = np.zeros((3, edges[-1]))
        by_day[0, self._slots], by_day[1, self._slots], by_day[2, self._slots] = events, sizes, 1
        self._earnings = _earnings(by_day[0], edges)
        self._weekdays = _weekdays(by_day[1], by_day[2], edges)

    def terms(self, known: Ints, eves: Days, sessions: Days) -> Floats:
        """SEASONAL_TERMS x session, from the returns up to `known`. `eves` precede `sessions`."""
        same_weekday = self._slots[known] - (self._days[known] - sessions) % 7
        days_closed = np.log(np.clip(sessions - eves, 1, _LONGEST_BREAK), dtype=np.float64)
        return np.array([self.earnings(known, sessions), self._weekdays[same_weekday], days_closed])

    def earnings(self, known: Ints, sessions: Days) -> Floats:
        """The first of those terms."""
        ahead = np.clip(sessions - self._days[known], 0, _REACH)
        expected = self._earnings.take(self._slots[known] + ahead, mode="clip")
        return np.where(ahead < _REACH, expected, 0)


@compiled()
def _fill_sessions(sessions: Days, week_masks: Ints) -> None:
    for row, mask in enumerate(week_masks):
        for column in range(2, sessions.shape[1]):
            day = sessions[row, column - 1] + 1
            while not mask >> (day + _THURSDAY) % 7 & 1:
                day += 1
            sessions[row, column] = day


@compiled()
def _earnings(events: Floats, edges: Ints) -> Floats:
    """By day: the weighted events of the same day in earlier quarters and years."""
    smooth, expected = events.copy(), np.zeros(len(events))
    for day in range(1, len(events) - 1):
        smooth[day] += _NEIGHBOUR * (events[day - 1] + events[day + 1])
    for history in range(len(edges) - 1):
        first, stop = edges[history], edges[history + 1]
        for lag, weight in zip(7 * _WEEKS_AGO, _WEIGHTS):  # noqa: B905 (numba has no `strict`)
            earlier, later = smooth[first:stop], expected[first + lag : stop]
            for day in range(len(later)):
                later[day] += weight * earlier[day]
    return expected


@compiled()
def _weekdays(sizes: Floats, traded: Floats, edges: Ints) -> Floats:
    """By day: the weighted mean size on that weekday so far, shrunk toward 0."""
    totals, weights = sizes.copy(), traded.copy()
    for history in range(len(edges) - 1):
        for day in range(edges[history] + 7, edges[history + 1]):
            totals[day] += _WEEKLY_DECAY * totals[day - 7]
            weights[day] += _WEEKLY_DECAY * weights[day - 7]
    return totals / (weights + _PRIOR_WEEKS)
