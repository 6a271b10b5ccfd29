"""The pipeline's private tables. They are committed with the results that they describe."""

from typing import ClassVar

import polars as pl

from schemas.tables.base import ROW, SERIES, Storage, Table, column
from schemas.tables.fits import DatedRow, ModelRow


class Coverage(ModelRow):
    """The dates that runs were asked for. Each session in them has a forecast, and no other."""

    __table__ = "_coverage"
    __key__: ClassVar[tuple[str, ...]] = (*SERIES, "first")

    first: pl.Date = column("The first date.")
    last: pl.Date = column("The last.")
    nightly: pl.Boolean = column("Whether nightly runs have reached these dates.")


class EarlierCoverage(Coverage):
    """The coverage before each of the runs that `undo` can take back."""

    __table__ = "_earlier_coverage"
    __key__ = ("step", *SERIES, "first")

    step: pl.Int64 = column("The number of the run's step in the manifest.")


class Outdated(DatedRow):
    """Covered sessions whose forecast is missing, or was made from other inputs than today's."""

    __table__ = "_outdated"
    __key__ = ROW
    __storage__ = Storage(ROW, "year")

    due: pl.Boolean = column("Whether the next night makes it; else only a backfill does.")


class ComparedInputs(Table):
    """Each symbol's inputs at the last run. While they only grow, no fingerprint has changed."""

    __table__ = "_compared_inputs"
    __key__ = ("symbol",)

    symbol: pl.String = column("Ticker.")
    last_date: pl.Date = column("The date of its newest price.", nullable=True)
    prices: pl.UInt64 = column("The store's digest of its prices.")
    context: pl.UInt64 = column(
        "A digest of its decisions, corporate actions and calendar; NULL forces a comparison.",
        nullable=True,
    )
