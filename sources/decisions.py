"""decisions.csv: the price alerts that a person has settled."""

from pathlib import Path

import polars as pl


def read_decisions(path: Path) -> pl.DataFrame:
    """symbol, date and decision; no rows if there is no file."""
    schema = {"symbol": pl.String, "date": pl.Date, "decision": pl.String}
    return pl.read_csv(path, schema=schema) if path.exists() else pl.DataFrame(schema=schema)
