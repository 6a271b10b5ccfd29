"""What a backfill was asked for, and what the results hold of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

from schemas.settings.model import Model


@dataclass(frozen=True)
class BackfillRequest:
    """No symbols means all."""

    start: date
    end: date
    symbols: Sequence[str]
    models: Sequence[Model]
    recompute: bool = False
    published: bool = False


@dataclass(frozen=True)
class BackfillOutcome:
    """The requested symbols and dates, after the run."""

    request: BackfillRequest
    # Each symbol's stored prices: symbol, first, last, and how many are `in_range`.
    prices: pl.DataFrame
    # For each series with forecasts in the range: symbol, model, first, last, and the counts of
    # `forecasts`, of those that this run `wrote`, and of those that are `not_ok`.
    series: pl.DataFrame
