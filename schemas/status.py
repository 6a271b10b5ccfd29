"""The state of a project, as `status`, the report and a run's summary show it."""

from dataclasses import dataclass, field
from datetime import date, timedelta

import polars as pl

from schemas.run import Run

# What has been silent for longer is taken as delisted, or `status` would never be green.
DELISTED_AFTER = timedelta(days=30)


@dataclass(frozen=True)
class ProjectStatus:
    """Facts only; reports.text.problems decides which of them need a person."""

    as_of: date | None  # of the newest forecast
    # For the series with that forecast: target_date, week_mask, calendar.
    schedules: pl.DataFrame
    symbols: int
    statuses: dict[str, int]  # rows of `latest` by status
    runs: list[Run]  # newest first, those that published nothing among them
    # Rows of `latest` that are not ok: symbol, model, as_of, status, reason.
    not_ok: pl.DataFrame
    # Unsettled alerts of suspect symbols, newest first: symbol, date, kind, evidence.
    open_alerts: pl.DataFrame
    # Forecasts that predate a change to their inputs: symbol, model, first, last, n.
    outdated: pl.DataFrame
    # The reasons for which rows were rejected, with counts: reason, n.
    rejections: pl.DataFrame
    # Rows of `portfolio_latest` that are not ok: portfolio, status, reason.
    portfolios: pl.DataFrame
    first_run: date | None
    # Moves that decisions.csv settles, whether or not a run has applied that: symbol, date.
    decided: pl.DataFrame = field(
        default_factory=lambda: pl.DataFrame(schema={"symbol": pl.String, "date": pl.Date})
    )

    @property
    def is_historical(self) -> bool:
        """Whether the prices had ended long before the project began, so that no feed has died."""
        return bool(self.as_of and self.first_run and self.first_run - self.as_of > DELISTED_AFTER)


@dataclass(frozen=True)
class Problem:
    """Something that needs a person, and the commands that settle it."""

    text: str
    commands: tuple[str, ...] = ()
    symbol: str | None = None  # whose price alert awaits a decision
    keys: tuple[str, ...] = ()  # one for each thing that it is about, the same from day to day
    symbols: tuple[str, ...] = ()  # all that it is about
