"""The pipeline's private tables. They are committed with the results that they describe."""

import polars as pl

from schemas.tables.base import Table, column
from schemas.tables.fits import DatedRow
from schemas.tables.forecasts import Latest


class Heads(Latest):
    """Each series' newest forecast, with the status that it had on its own date."""

    __table__ = "_heads"

    previous_as_of: pl.Date = column("The session before `as_of`.", nullable=True)
    week_mask: pl.Int64 = column("The weekdays on which the symbol trades; bit 0 is Monday.")
    calendar: pl.String = column("The symbol's exchange calendar.", nullable=True)


class Outdated(DatedRow):
    """Published forecasts whose inputs have changed since."""

    __table__ = "_outdated"
    __key__ = ("symbol", "model", "as_of")

    changed_on: pl.Date = column("The date of the earliest input that changed.")


class Adjustments(Table):
    """The decisions and corporate actions that the last run knew."""

    __table__ = "_adjustments"

    symbol: pl.String = column("Ticker.")
    date: pl.Date = column("The date that it applies to.")
    entry: pl.String = column("Its content, as text.")
