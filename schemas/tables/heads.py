"""Each series' newest forecast, its head, and what is kept for that date alone."""

import polars as pl

from schemas.tables.alerts import PriceAlerts
from schemas.tables.base import SERIES, Storage, column, number
from schemas.tables.fits import ModelRow
from schemas.tables.forecasts import Latest


class Heads(Latest):
    """Each series' newest forecast, with the status that it had on its own date."""

    __table__ = "_heads"
    __storage__ = Storage(SERIES)

    previous_as_of: pl.Date = column("The session before `as_of`.", nullable=True)
    week_mask: pl.Int64 = column("The weekdays on which the symbol trades; bit 0 is Monday.")
    calendar: pl.String = column("The symbol's exchange calendar.", nullable=True)


class HeadAlerts(PriceAlerts):
    """A symbol's alerts as they were known at each of its heads."""

    __table__ = "_head_alerts"
    __key__ = (*SERIES, "date")
    __storage__ = Storage(SERIES, parent=Heads)

    model: pl.String = column("The head's model.")


class ConditionalVolatility(ModelRow):
    """The in-sample path of the newest fit. It knows the whole window: backtest on `forecasts`."""

    __table__ = "conditional_volatility"
    __key__ = (*SERIES, "date")
    __storage__ = Storage(SERIES, "model", parent=Heads)

    date: pl.Date = column("The session.")
    daily_return: pl.Float64 = number(
        "The session's return, percent, or its change in price; NULL where screening saw none.",
        nullable=True,
    )
    volatility: pl.Float64 = number("The session's volatility, given the returns before it.", low=0)
    std_residual: pl.Float64 = number("The session's shock divided by its volatility.")
    as_of: pl.Date = column("The date of the last price that the path knows.")
