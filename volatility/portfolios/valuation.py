"""One date's rows of a portfolio, from what was known at that close."""

from typing import Any

import numpy as np
import polars as pl

from schemas.settings.model import Model
from schemas.tables.forecasts import STATUSES
from volatility.arrays import Flags, Floats, Ints
from volatility.portfolios import calendars
from volatility.portfolios.exposures import Exposures
from volatility.portfolios.holdings import LONGEST_CLOSURE, Book, Holdings
from volatility.portfolios.paths import Paths
from volatility.portfolios.sessions import is_stale
from volatility.portfolios.simulation import Risk, simulate
from volatility.portfolios.status import STALE, UNAVAILABLE, book_status

_STATUSES = pl.Series("status", STATUSES)


class Valuation:
    """A book on a date. Arrays that are not by position are by the numbers of the `holdings`."""

    def __init__(
        self, model: Model, holdings: Holdings, book: Book, day: int, paths: Paths, allowed: int
    ) -> None:
        self.model, self.holdings, self.book = model, holdings, book
        self.day, self.paths = day, paths
        forecasts = holdings.forecasts
        found = forecasts.find(np.arange(paths.size), day)
        # An ADL mean is not known before its regressor is.
        self.mean = np.nan_to_num(forecasts.values("mean", found))
        self.volatility: Floats = forecasts.values("volatility", found)
        begin, end = paths.spans()
        statuses = forecasts.values("status", found, UNAVAILABLE).astype(np.int64)
        statuses = np.maximum(statuses, STALE * is_stale(holdings, found, day, allowed))
        self.statuses = np.where((self.volatility > 0) & (begin <= end), statuses, UNAVAILABLE)
        self.positions = holdings.value(book, day, paths)

    @property
    def at_risk(self) -> Exposures:
        """The positions that have a value and a forecast."""
        return self.positions.take(self._usable(self.positions))

    def rows(self) -> tuple[dict[str, Any], pl.DataFrame]:
        """The row of `portfolio_forecasts`, with dates as day numbers, and the contributions."""
        positions, symbols = self.positions, self.book.rows["symbol"]
        statuses, values = self._statuses(positions), positions.values
        row: dict[str, Any] = {"positions_date": self.book.day, "n_positions": len(values)}
        row |= {"net_value": np.nansum(values), "gross_value": np.nansum(np.abs(values))}
        row |= book_status(symbols, statuses, values, self.volatility[positions.symbols])
        parts = np.full((2, len(values)), np.nan)
        risk = None if row["status"] == "unavailable" else self._simulate(positions)
        if risk:
            row |= risk.figures
            parts[:, statuses < UNAVAILABLE] = risk.volatilities, risk.shortfalls
        elif row["status"] != "unavailable":
            row |= {"status": "unavailable", "reason": "no_shared_sessions"}
        previous = self._previous_session()
        if previous is not None and (before := self.holdings.book(previous)):
            row |= {"previous_date": previous, "pnl": self._pnl(before, previous)}
            untraded = risk
            if risk and before is not self.book:
                untraded = self._simulate(self.holdings.value(before, self.day, self.paths))
            if risk and untraded:
                now, otherwise = (each.figures["value_at_risk_99"] for each in (risk, untraded))
                row["change_from_trades"] = now - otherwise
        columns = {"value": values, "volatility": parts[0], "expected_shortfall_975": parts[1]}
        contributions = pl.DataFrame(columns, nan_to_null=True)
        return row, contributions.hstack([symbols, _STATUSES.gather(statuses)])

    def _statuses(self, positions: Exposures) -> Ints:
        worse = np.maximum(self.statuses[positions.symbols], self.statuses[positions.rates])
        return np.where(np.isfinite(positions.values), worse, UNAVAILABLE)

    def _usable(self, positions: Exposures) -> Flags:
        return self._statuses(positions) < UNAVAILABLE

    def _simulate(self, positions: Exposures) -> Risk | None:
        book = positions.take(self._usable(positions))
        mean, volatility = self.mean[book.factors], self.volatility[book.factors]
        return simulate(self.model, book, self.paths.of(book.factors), mean, volatility, self.day)

    def _previous_session(self) -> int | None:
        """The last day before this one on which the book of that day traded."""
        for day in range(self.day - 1, self.day - LONGEST_CLOSURE - 1, -1):
            if (book := self.holdings.book(day)) is None:
                break
            paths = self.paths.of(book.stated.symbols if book.rows.height else self.at_risk.symbols)
            if paths.traded(np.ones(paths.size), day, day).any() and (
                not calendars.is_weekend(day)
                or calendars.book_week(calendars.trading_weeks(paths, day))[calendars.weekday(day)]
            ):
                return day
        return None

    def _pnl(self, before: Book, previous: int) -> float | None:
        positions = self.holdings.value(before, previous, self.paths)
        book = positions.take(self._usable(positions))
        if len(positions.values) and not len(book.values):
            return None
        moves = self.paths.of(book.factors).returns_on(np.array([previous, self.day]))[:, 0]
        return float(book.values @ np.expm1(book.by_position(np.nan_to_num(moves))))
