"""One series' newest fit, as `summary` and the report show it."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from schemas.settings.model import Model


@dataclass(frozen=True)
class FitSummary:
    """A row of `latest`, and the rows of the fit behind it."""

    model: Model  # the settings that the rows were made with, whatever volmill.toml says now
    latest: dict[str, Any]
    fit: dict[str, Any] | None
    coefficients: pl.DataFrame
    diagnostics: pl.DataFrame
