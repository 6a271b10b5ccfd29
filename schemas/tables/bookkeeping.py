"""The pipeline's private tables. They are committed with the results that they describe."""

import polars as pl

from schemas.tables.base import ROW, Storage, Table, column
from schemas.tables.fits import DatedRow


class Outdated(DatedRow):
    """Published forecasts whose inputs have changed since."""

    __table__ = "_outdated"
    __key__ = ROW
    __storage__ = Storage(ROW, "year")

    changed_on: pl.Date = column("The date of the earliest input that changed.")


class Adjustments(Table):
    """The decisions and corporate actions that the last run knew."""

    __table__ = "_adjustments"

    symbol: pl.String = column("Ticker.")
    date: pl.Date = column("The date that it applies to.")
    entry: pl.String = column("Its content, as text.")
