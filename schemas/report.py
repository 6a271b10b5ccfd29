"""What the report and a run's summary are made from."""

from dataclasses import dataclass

import polars as pl

from schemas.fit_summary import FitSummary
from schemas.settings.model import Model


@dataclass(frozen=True)
class Universe:
    """Every series' newest forecast."""

    models: dict[str, Model]  # those with rows, in the order of the settings
    latest: pl.DataFrame  # by symbol, then in the models' order


@dataclass(frozen=True)
class Track:
    """One symbol under one model. Dated rows are oldest first."""

    summary: FitSummary
    path: pl.DataFrame  # of `conditional_volatility`
    forecasts: pl.DataFrame
    estimates: pl.DataFrame  # of `coefficients`, from every fit
    backtests: pl.DataFrame


@dataclass(frozen=True)
class SymbolReport:
    """All that is published of one symbol."""

    symbol: str
    prices: pl.DataFrame
    alerts: pl.DataFrame
    tracks: list[Track]
