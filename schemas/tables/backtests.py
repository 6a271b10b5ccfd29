"""How the published forecasts held up."""

import polars as pl

from schemas.tables.base import column, number
from schemas.tables.fits import ModelRow


class Backtests(ModelRow):
    """Tests of the point-in-time forecasts against the returns that followed."""

    __table__ = "backtests"
    __key__ = ("symbol", "model", "measure", "test")

    measure: pl.String = column("The forecast under test.")
    test: pl.String = column("The test.")
    n_obs: pl.Int64 = column("Forecasts scored.", ge=0)
    breaches: pl.Int64 = column("Losses beyond the forecast.", nullable=True)
    statistic: pl.Float64 = number("The test statistic.", nullable=True)
    p_value: pl.Float64 = number("Its p-value.", nullable=True, low=0)
