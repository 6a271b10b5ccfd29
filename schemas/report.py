"""Published rows, grouped as commands and the report show them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import polars as pl

from schemas.settings.model import Model
from schemas.status import Problem, ProjectStatus


@dataclass(frozen=True)
class Universe:
    """Every series' newest forecast."""

    models: dict[str, Model]  # those with rows, in the order of the settings
    # By symbol, then in the models' order; with source, week_mask, and by_ewma if that stands in.
    latest: pl.DataFrame


@dataclass(frozen=True)
class FitSummary:
    """A row of `latest`, and the rows of the fit behind it."""

    model: Model  # the settings that the rows were made with, whatever volmill.toml says now
    latest: dict[str, Any]
    fit: dict[str, Any] | None
    coefficients: pl.DataFrame
    diagnostics: pl.DataFrame

    @property
    def estimates(self) -> dict[str, float]:
        """The coefficients by term."""
        return dict(self.coefficients["term", "estimate"].iter_rows())


@dataclass(frozen=True)
class SymbolBatch:
    """All that is published of some symbols. Dated rows are sorted by their key."""

    latest: pl.DataFrame
    prices: pl.DataFrame
    alerts: pl.DataFrame
    paths: pl.DataFrame  # of `conditional_volatility`
    forecasts: pl.DataFrame  # ready to score
    estimates: pl.DataFrame  # of every fit, by term and then by date
    backtests: pl.DataFrame
    # Of the fits behind `latest`.
    fits: pl.DataFrame
    coefficients: pl.DataFrame
    diagnostics: pl.DataFrame


@dataclass(frozen=True)
class BacktestResults:
    """What `backtest` shows of some symbols."""

    symbols: list[str]
    pairs: pl.DataFrame  # as the settings pair them: symbol, model, returns
    tests: pl.DataFrame  # their rows of `backtests`
    missing: pl.DataFrame  # recent sessions with no forecast: symbol, start, end


@dataclass(frozen=True)
class PortfolioRisk:
    """One portfolio's rows."""

    latest: dict[str, Any]  # of `portfolio_latest`
    history: pl.DataFrame  # `portfolio_forecasts`, oldest first
    contributions: pl.DataFrame  # of the newest date, the largest expected shortfall first
    stresses: pl.DataFrame
    backtests: pl.DataFrame


@dataclass(frozen=True)
class Overview:
    """The project as a whole, as the report shows it."""

    name: str
    built_at: datetime  # in the project's time zone
    snapshot: str
    state: ProjectStatus
    problems: list[Problem]
    universe: Universe
    traffic_lights: pl.DataFrame  # rows of `backtests`
    recent_alerts: pl.DataFrame
    history: pl.DataFrame  # source, date, n, low, median, high
    portfolios: list[PortfolioRisk]
