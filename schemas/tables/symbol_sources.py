"""Where each symbol's prices come from. Only the price store knows, and readers cannot open it."""

import polars as pl

from schemas.tables.base import Table, column


class SymbolSources(Table):
    """The source of each symbol's newest price."""

    __table__ = "_symbol_sources"
    __key__ = ("symbol",)

    symbol: pl.String = column("Ticker.")
    source: pl.String = column("The source's label, or the path that was given.", nullable=True)
