"""Screening's decisions."""

from typing import ClassVar

import polars as pl

from schemas.tables.base import Table, column, number

KINDS = [
    "huge_move",
    "glitch",
    "unit_change",
    "split",
    "dividend",
    "bad_adjustment",
    "first_price",
    "frozen",
    "filled",
    "gap",
    "not_daily",
    "non_positive",
]
ACTIONS = ["filter_only", "excluded", "adjusted", "kept", "rejected"]


class PriceAlerts(Table):
    """Each price that screening treated specially, with its evidence, as of the newest run."""

    __table__ = "price_alerts"
    __key__: ClassVar[tuple[str, ...]] = ("symbol", "date")

    symbol: pl.String = column("Ticker.")
    date: pl.Date = column("The date of the price in question.")
    kind: pl.String = column("What screening saw.", isin=KINDS)
    action: pl.String = column("What it did about it.", isin=ACTIONS)
    settled: pl.Boolean = column("False while the alert awaits `volmill accept` or `exclude`.")
    evidence: pl.String = column("The facts behind the decision, in a sentence.")
    price_ratio: pl.Float64 = number("The price over the one before it.", nullable=True)
    factor: pl.Float64 = number(
        "The part of that ratio that was taken out, such as 0.5 for a 2:1 split.", nullable=True
    )
    usual_move: pl.Float64 = number("The symbol's daily move just before, percent.", nullable=True)
    volume_ratio: pl.Float64 = number("The day's volume over the usual one.", nullable=True)
    day_range: pl.Float64 = number("From the day's low to its high, log percent.", nullable=True)
    sessions: pl.Int64 = column("How many sessions the alert covers.", nullable=True)
    revised_on: pl.Date = column(
        "The date of the later price that changed the verdict; NULL if it has stood since its day.",
        nullable=True,
    )
