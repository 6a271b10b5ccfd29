"""Published rows, grouped as commands and the report show them."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from schemas.settings.model import Model


@dataclass(frozen=True)
class Universe:
    """Every series' newest forecast."""

    models: dict[str, Model]  # those with rows, in the order of the settings
    latest: pl.DataFrame  # by symbol, then in the models' order; `by_ewma` where EWMA stands in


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
class ModelResults:
    """One symbol under one model. Dated rows are oldest first."""

    summary: FitSummary
    path: pl.DataFrame  # of `conditional_volatility`
    forecasts: pl.DataFrame
    coefficient_history: pl.DataFrame
    backtests: pl.DataFrame


@dataclass(frozen=True)
class SymbolReport:
    """All that is published of one symbol."""

    symbol: str
    prices: pl.DataFrame
    alerts: pl.DataFrame
    models: list[ModelResults]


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
