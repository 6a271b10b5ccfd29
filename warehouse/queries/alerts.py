"""The queries behind `accept` and `exclude`."""

from datetime import date

import polars as pl

from warehouse.queries.results import Results


def read_alerts(results: Results, symbol: str) -> pl.DataFrame:
    """A symbol's price alerts, newest first."""
    return results.query("FROM price_alerts WHERE symbol = ? ORDER BY date DESC", [symbol])


def has_price(results: Results, symbol: str, day: date) -> bool:
    """Whether a price is published for that day."""
    rows = results.query("SELECT 1 FROM prices WHERE symbol = ? AND date = ?", [symbol, day])
    return rows.height > 0
