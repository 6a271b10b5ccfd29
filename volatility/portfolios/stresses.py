"""Today's positions, held through past sessions as those really went."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from schemas.settings.portfolio import WORST_SESSIONS
from volatility.arrays import Floats, Ints, Windows
from volatility.portfolios import calendars
from volatility.portfolios.exposures import Exposures
from volatility.portfolios.paths import PathGroup, Paths, as_log
from volatility.price_batch import PriceBatch

_LONGEST_HOLIDAY = 7  # days; a path that starts or ends further inside a range does not cover it
_SYMBOLS_AT_A_TIME = 100


class Replay(NamedTuple):
    """One stress. Dates are day numbers."""

    scenario: str
    first_date: int
    last_date: int
    pnl: float | None
    missing_share: float


def worst_sessions(book: Exposures, paths: Paths, volatility: Floats, day: int) -> Iterator[Replay]:
    """The largest loss over each number of sessions, since half of the book has had prices."""
    sizes, first = book.by_factor(np.abs(book.values), signed=False), paths.spans()[0].min()
    week = calendars.book_week(calendars.trading_weeks(paths, day)[book.is_held])
    sessions = calendars.shared_sessions(paths, sizes, week, first, day)
    listed = calendars.listed_weight(paths, sizes, first, day)
    sessions = sessions[sessions >= first + np.argmax(listed >= listed.max() / 2)]
    if not len(sessions):
        return
    edges = calendars.period_edges(sessions, len(sessions))
    growth = _growth(book, paths, volatility, edges)
    for name, count in WORST_SESSIONS.items():
        if count < len(edges):
            pnl = np.zeros(len(edges) - count)
            for some in np.array_split(
                np.arange(len(growth)), len(growth) // _SYMBOLS_AT_A_TIME + 1
            ):
                own = growth[some[0] : some[-1] + 1]
                pnl += book.values[some] @ (own[:, count:] / own[:, :-count])
            worst = int(pnl.argmin())
            begin, end = int(edges[worst + 1]), int(edges[worst + count])
            loss = float(pnl[worst] - book.values.sum())
            yield Replay(name, begin, end, loss, _missing_share(book, paths, begin, end))


def replay_range(
    name: str, book: Exposures, paths: Paths, volatility: Floats, first: int, last: int
) -> Replay:
    """The P&L of the returns from one date to another, both included."""
    traded = first + np.flatnonzero(paths.traded(np.ones(paths.size), first, last))
    if not len(traded):
        return Replay(name, first, last, None, 1.0)
    growth = _growth(book, paths, volatility, calendars.period_edges(traded, len(traded)))
    pnl = float(book.values @ (growth[:, -1] - 1))
    begin, end = int(traded[0]), int(traded[-1])
    return Replay(name, begin, end, pnl, _missing_share(book, paths, begin, end))


def screened_paths(batch: PriceBatch, symbols: pl.Series) -> PathGroup:
    """All of a batch's returns, as known at its end; they are numbered by place in `symbols`."""
    histories = batch.screen.histories
    path = batch.screen.returns_at(histories.bounds[1:] - 1, "log", 0).path
    returns = Windows(as_log(path.values, "log"), path.days, path.start, path.stop)
    owners = symbols.search_sorted(histories.symbols).to_numpy().astype(np.int64)
    return PathGroup(owners, returns, np.zeros(0), np.zeros(0), path.stop)


def _growth(book: Exposures, paths: Paths, volatility: Floats, edges: Ints) -> Floats:
    """Position x edge: what each unit has become since the first.

    Before its first price, a symbol makes the others' average move, scaled by today's volatilities.
    """
    moves, (begin, end) = paths.returns_on(np.append(edges[0], edges)), paths.spans()
    is_held = book.is_held.astype(np.float64)
    np.copyto(moves, 0.0, where=np.isnan(moves))
    listed = calendars.listed_weight(paths, is_held, edges[0], edges[-1])[edges - edges[0]]
    average = (is_held / volatility) @ moves / np.maximum(listed, 1)
    unlisted = np.where(begin <= end, edges.searchsorted(begin), len(edges))
    for symbol in np.flatnonzero(unlisted > 1):
        moves[symbol, : unlisted[symbol]] = volatility[symbol] * average[: unlisted[symbol]]
    growth = book.by_position(np.cumsum(moves, axis=1, out=moves))
    return np.exp(growth, out=growth)


def _missing_share(book: Exposures, paths: Paths, first: int, last: int) -> float:
    begin, end = paths.spans()
    lacking = (begin > first) | (end < max(last - _LONGEST_HOLIDAY, begin.min()))
    factors = book.factors[lacking]
    missing = np.isin(book.symbols, factors) | np.isin(book.rates, factors)
    return float(np.abs(book.values) @ missing / np.abs(book.values).sum())
