"""Prices, and the record of what was refused or replaced."""

from functools import cache

import pandera.polars as pa
import polars as pl

from schemas.tables.base import Table, column, number


class Prices(Table):
    """One accepted price per symbol and trading date."""

    __table__ = "prices"
    __key__ = ("symbol", "date")

    symbol: pl.String = column("Ticker as the source spells it.")
    date: pl.Date = column("Trading date at the exchange.")
    close: pl.Float64 = number("Closing price as the source gives it.")
    adj_close: pl.Float64 = number("Adjusted close, where the source has one.", nullable=True)


class PricesWithEvidence(Prices):
    """Prices as they are stored: with what else the source knew of the day, for screening."""

    high: pl.Float64 = number("The session's highest price.", nullable=True)
    low: pl.Float64 = number("The session's lowest price.", nullable=True)
    volume: pl.Float64 = number("Units traded.", nullable=True)
    previous_close: pl.Float64 = number("The close before, as the source gives it.", nullable=True)
    split: pl.Float64 = number("New shares per old share, on the ex-date.", nullable=True)
    dividend: pl.Float64 = number("Cash per share, on the ex-date.", nullable=True)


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
    """Stored prices that a source later corrected."""

    __table__ = "price_revisions"

    symbol: pl.String = column("Ticker.")
    date: pl.Date = column("The corrected price's date.")
    old_close: pl.Float64 = number("The close that was replaced.")
    new_close: pl.Float64 = number("The close that replaced it.")
    old_adj_close: pl.Float64 = number("The adjusted close that was replaced.", nullable=True)
    new_adj_close: pl.Float64 = number("The adjusted close that replaced it.", nullable=True)
    source: pl.String = column("Where the correction came from.")
    run_id: pl.String = column("The run that replaced it.")


def validate_prices(rows: pl.DataFrame) -> None:
    """Hold accepted rows to their declaration, in the columns that they have."""
    _schema_of(frozenset(rows.columns)).validate(rows)


@cache
def _schema_of(present: frozenset[str]) -> pa.DataFrameSchema:
    schema = PricesWithEvidence.to_schema()
    absent = [
        name for name, spec in schema.columns.items() if spec.nullable and name not in present
    ]
    return schema.remove_columns(absent)
