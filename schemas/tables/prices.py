"""Prices, and the record of what was refused or replaced."""

import polars as pl

from schemas.price_columns import VALUE_COLUMNS
from schemas.tables.base import Table, column, number


class Prices(Table):
    """One accepted price per symbol and trading date."""

    __table__ = "prices"
    __key__ = ("symbol", "date")

    symbol: pl.String = column("Ticker as the source spells it.")
    date: pl.Date = column("Trading date at the exchange.")
    close: pl.Float64 = number(VALUE_COLUMNS["close"])
    adj_close: pl.Float64 = number(VALUE_COLUMNS["adj_close"], nullable=True)
    open: pl.Float64 = number(VALUE_COLUMNS["open"], nullable=True)
    high: pl.Float64 = number(VALUE_COLUMNS["high"], nullable=True)
    low: pl.Float64 = number(VALUE_COLUMNS["low"], nullable=True)
    volume: pl.Float64 = number(VALUE_COLUMNS["volume"], nullable=True)
    previous_close: pl.Float64 = number(VALUE_COLUMNS["previous_close"], nullable=True)
    split: pl.Float64 = number(VALUE_COLUMNS["split"], nullable=True)
    dividend: pl.Float64 = number(VALUE_COLUMNS["dividend"], nullable=True)
    source: pl.String = column("The file, address or query that the close came from.")
    run_id: pl.String = column("The run that last wrote the row, where known.", nullable=True)


class RejectedPrices(Table):
    """Rows that were read but not stored."""

    __table__ = "rejected_prices"

    source: pl.String = column("The file, address or query that held the row.")
    line: pl.Int64 = column("The row's line, counted from 1.", nullable=True)
    symbol: pl.String = column("The row's symbol, if readable.", nullable=True)
    date: pl.Date = column("The row's date, if readable.", nullable=True)
    text: pl.String = column("The row as it came.", nullable=True)
    reason: pl.String = column("Why it was refused.")
    run_id: pl.String = column("The run that first refused it.")


class PriceRevisions(Table):
    """Stored prices that a source later corrected or withdrew."""

    __table__ = "price_revisions"

    symbol: pl.String = column("Ticker.")
    date: pl.Date = column("The corrected price's date.")
    old_close: pl.Float64 = number("The close that was replaced.")
    new_close: pl.Float64 = number("The close that replaced it, if any.", nullable=True)
    old_adj_close: pl.Float64 = number("The adjusted close that was replaced.", nullable=True)
    new_adj_close: pl.Float64 = number("The adjusted close that replaced it.", nullable=True)
    source: pl.String = column("Where the correction came from.")
    run_id: pl.String = column("The run that replaced it.")
