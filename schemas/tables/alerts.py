"""Screening's decisions."""

import polars as pl

from schemas.tables.base import Table, column


class PriceAlerts(Table):
    """Each price that screening treated specially, with its evidence, as known at the newest run."""

    __table__ = "price_alerts"
    __key__ = ("symbol", "date")

    symbol: pl.String = column("Ticker.")
    date: pl.Date = column("The date of the price in question.")
    kind: pl.String = column("What screening saw.")
    action: pl.String = column("What it did about it.")
    settled: pl.Boolean = column("False while the alert awaits `volmill accept` or `exclude`.")
    evidence: pl.String = column("The facts behind the decision, in a sentence.")
