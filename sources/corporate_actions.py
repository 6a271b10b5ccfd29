"""A file of splits and dividends."""

from pathlib import Path

import polars as pl


def read_corporate_actions(path: Path) -> pl.DataFrame:
    """symbol, date, split and dividend."""
    schema = {"symbol": pl.String, "date": pl.Date, "split": pl.Float64, "dividend": pl.Float64}
    return pl.read_csv(path, schema=schema)
