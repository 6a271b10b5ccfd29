"""One portfolio's dates and stresses, compared with their inputs and computed where they differ."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import polars as pl

from schemas.settings.portfolio import Portfolio
from schemas.tables.base import Table
from schemas.tables.portfolios import (
    PORTFOLIO_ROW,
    PortfolioContributions,
    PortfolioForecasts,
    PortfolioStresses,
)
from volatility.hashing import hash_text
from volatility.portfolios.holdings import Holdings
from volatility.portfolios.sessions import METHOD_VERSION, Session, list_sessions
from volatility.portfolios.stresses import replay_range, worst_sessions
from volatility.portfolios.valuation import Valuation
from warehouse.portfolios.changes import changed_spans
from warehouse.portfolios.inputs import EPOCH, Inputs, PathReader, day_number
from warehouse.portfolios.rows import restate, withdraw
from warehouse.snapshots.manifest import ComparedPortfolio
from warehouse.snapshots.update import Update

_MOST_THREADS = 4  # each holds one date's scenarios, and more would wait for the GIL


@dataclass
class PortfolioUpdate:
    """A night and a backfill differ only in how many dates they find."""

    update: Update
    inputs: Inputs
    portfolio: Portfolio
    positions: pl.DataFrame
    currency: str | None
    allowed: int  # sessions that a forecast may be behind
    _newest: Valuation | None = None

    def update_dates(self) -> None:
        """Bring `portfolio_forecasts` and `portfolio_contributions` into line."""
        compared, name = self.update.draft.manifest.compared_portfolios, self.portfolio.name
        settings = f"{METHOD_VERSION} {self.inputs.model.name} {self.currency} {self.allowed}"
        # Taken out meanwhile, so that after a failure every date is compared again.
        before = compared.pop(name, ComparedPortfolio())
        spans, after = changed_spans(self.inputs, self.positions, settings, before)
        for first, last in spans:
            self._update_span(first, last, settings)
        compared[name] = after

    def stresses(self, newest: pl.DataFrame, published: pl.DataFrame) -> pl.DataFrame:
        """The rows of `portfolio_stresses` for the newest row of `portfolio_forecasts`, if any."""
        if newest.filter(pl.col("volatility") > 0).is_empty():
            return published.clear()
        as_of, stamp = newest.select("as_of", "fingerprint").row(0)
        fingerprint = int(hash_text(f"{stamp} {self.portfolio.stresses}")) >> 1
        if (published["fingerprint"] == fingerprint).any():
            return published
        day, valuation = day_number(as_of), self._newest
        if valuation is None or valuation.day != day:
            holdings = self.inputs.holdings(self.positions, as_of, as_of)
            valuation = self._valuation(holdings, PathReader(self.inputs, holdings, [day]), day)
        book = valuation.at_risk
        volatility = valuation.volatility[book.factors]
        replays = list(worst_sessions(book, valuation.paths.of(book.factors), volatility, day))
        symbols = valuation.holdings.symbols.gather(book.factors)
        for name, (first, last) in self.portfolio.stresses.items():
            if first <= as_of:
                paths = self.inputs.range_paths(symbols, first, last, as_of)
                days = day_number(first), day_number(min(last, as_of))
                replays.append(replay_range(name, book, paths, volatility, *days))
        key = {"portfolio": self.portfolio.name, "as_of": day, "fingerprint": fingerprint}
        left_out = newest["missing_share"].item()  # the positions with no forecast
        return _rows(PortfolioStresses, [key | each._asdict() for each in replays]).with_columns(
            missing_share=left_out + (1 - left_out) * pl.col("missing_share")
        )

    def _update_span(self, first: date, last: date, settings: str) -> None:
        holdings = self.inputs.holdings(self.positions, first, last)
        sessions = list(
            list_sessions(holdings, self.inputs.days(first, last), self.allowed, settings)
        )
        rows, parts = (
            self.update.draft.scan(table, None, first, last).filter(portfolio=self.portfolio.name)
            for table in (PortfolioForecasts, PortfolioContributions)
        )
        # Contributions are counted, since a repair may have set a file of them aside.
        found = rows.join(parts.group_by("as_of").len(), on="as_of", how="left").collect()
        day = pl.col("as_of").to_physical()
        gone = found.filter(~day.is_in([session.day for session in sessions]))
        withdraw(self.update, gone.select(PORTFOLIO_ROW))
        stamped = set(found.select(day, pl.col("len").fill_null(0), "fingerprint").rows())
        due = [
            each
            for each in sessions
            if stamped.isdisjoint(
                (each.day, each.n_positions, x) for x in (each.fingerprint, each.stamp)
            )
        ]
        if due:
            restate(self.update, *self._compute(holdings, due))

    def _compute(self, holdings: Holdings, due: list[Session]) -> tuple[pl.DataFrame, pl.DataFrame]:
        name, reader = self.portfolio.name, PathReader(self.inputs, holdings, [x.day for x in due])
        shared = {"portfolio": name, "model": self.inputs.model.name, "currency": self.currency}
        shared["run_id"] = self.update.run.run_id

        def compute(session: Session) -> tuple[dict[str, Any], pl.DataFrame]:
            valuation = self._valuation(holdings, reader, session.day)
            if session is due[-1]:
                self._newest = valuation  # the stresses need its paths too
            row, own = valuation.rows()
            return shared | row | {"as_of": session.day, "fingerprint": session.stamp}, own

        with ThreadPoolExecutor(min(pl.thread_pool_size(), _MOST_THREADS)) as threads:
            rows, parts = map(list, zip(*threads.map(compute, due), strict=True))
        dates = pl.Series("as_of", [EPOCH + timedelta(session.day) for session in due])
        as_of = dates.repeat_by(pl.Series([part.height for part in parts])).explode().drop_nulls()
        contributions = (
            pl.concat(parts, rechunk=True).hstack([as_of]).with_columns(portfolio=pl.lit(name))
        )
        contributions = contributions.select(PortfolioContributions.polars_schema().names())
        return _rows(PortfolioForecasts, rows), PortfolioContributions.checked(contributions)

    def _valuation(self, holdings: Holdings, reader: PathReader, day: int) -> Valuation:
        [book] = holdings.books(day, day)
        return Valuation(self.inputs.model, holdings, book, day, reader.paths(day), self.allowed)


def _rows(table: type[Table], rows: list[dict[str, Any]]) -> pl.DataFrame:
    """Rows whose dates are day numbers."""
    schema = table.polars_schema()
    plain = {name: pl.Int32 if dtype == pl.Date else dtype for name, dtype in schema.items()}
    return table.checked(pl.DataFrame(rows, plain).cast(schema))
