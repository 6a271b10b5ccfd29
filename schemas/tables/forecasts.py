"""What forecasting publishes."""

from typing import Any, ClassVar

import polars as pl

from schemas.tables.base import ROW, SERIES, Storage, column, number
from schemas.tables.fits import DatedRow
from schemas.tables.runs import Instant

STATUSES = ["ok", "fallback", "suspect", "stale", "unavailable"]


def _horizon(sessions: int) -> Any:
    return number(
        f"Volatility of the cumulative return over {sessions} sessions.", nullable=True, low=0
    )


def _for_shorts(name: str) -> Any:
    return number(f"As `{name}`, for a short position: a rise, from the upper tail.", nullable=True)


class Forecasts(DatedRow):
    """What was known of the next sessions at each close. Figures are NULL when `unavailable`."""

    __table__ = "forecasts"
    __key__: ClassVar[tuple[str, ...]] = ROW
    __storage__ = Storage(ROW, "year", superseded=True)

    fit_as_of: pl.Date = column("The `as_of` of its row in `fits`, if any.", nullable=True)
    target_date: pl.Date = column("The next session.", nullable=True)
    previous_date: pl.Date = column("The session that `daily_return` starts from.", nullable=True)
    daily_return: pl.Float64 = number(
        "`as_of`'s own return, percent; NULL where screening saw none.", nullable=True
    )
    mean: pl.Float64 = number("The next session's expected return.", nullable=True)
    volatility: pl.Float64 = number("The next session's volatility, percent.", nullable=True, low=0)
    annualized_volatility: pl.Float64 = number(
        "`volatility` times the root of the symbol's sessions per year.", nullable=True, low=0
    )
    volatility_5d: pl.Float64 = _horizon(5)
    volatility_10d: pl.Float64 = _horizon(10)
    volatility_21d: pl.Float64 = _horizon(21)
    volatility_63d: pl.Float64 = _horizon(63)
    volatility_252d: pl.Float64 = _horizon(252)
    value_at_risk_95: pl.Float64 = number(
        "The next session's loss that is exceeded 5% of the time; losses are positive.",
        nullable=True,
    )
    value_at_risk_99: pl.Float64 = number("The same, exceeded 1% of the time.", nullable=True)
    expected_shortfall_975: pl.Float64 = number("The mean of the worst 2.5%.", nullable=True)
    value_at_risk_975: pl.Float64 = number("The loss at which those begin.", nullable=True)
    ewma_volatility: pl.Float64 = number(
        "The benchmark: RiskMetrics' EWMA, with a decay of 0.94.", nullable=True, low=0
    )
    status: pl.String = column("How far the row can be trusted.", isin=STATUSES)
    reason: pl.String = column("Why the status is not `ok`.", nullable=True)
    run_id: pl.String = column("The run that published the row.")
    method: pl.String = column(
        "The variance equation that made the figures: the model's, or `ewma` where that stood in.",
        nullable=True,
    )
    fingerprint: pl.Int64 | None = column(
        "A hash of the prices, decisions, settings and method that the row was made from.",
        nullable=True,
    )
    short_value_at_risk_95: pl.Float64 = _for_shorts("value_at_risk_95")
    short_value_at_risk_99: pl.Float64 = _for_shorts("value_at_risk_99")
    short_expected_shortfall_975: pl.Float64 = _for_shorts("expected_shortfall_975")
    short_value_at_risk_975: pl.Float64 = _for_shorts("value_at_risk_975")


class Latest(Forecasts):
    """Every known symbol's newest forecast, with its status as of the newest run."""

    __table__ = "latest"
    __key__: ClassVar[tuple[str, ...]] = SERIES

    as_of: pl.Date = column("The date of the last price that the row knows.", nullable=True)
    run_id: pl.String = column("The run that published the forecast.", nullable=True)
    previous_volatility: pl.Float64 = number(
        "`volatility` a session earlier, as it was published.", nullable=True, low=0
    )
    volatility_change: pl.Float64 = number(
        "`volatility - previous_volatility`: the sum of the next three.", nullable=True
    )
    change_from_market: pl.Float64 = number(
        "The part due to the newest return, under the earlier coefficients.", nullable=True
    )
    change_from_refit: pl.Float64 = number("The part due to new coefficients.", nullable=True)
    change_from_revisions: pl.Float64 = number(
        "The part due to earlier prices that were corrected or settled since.", nullable=True
    )


class LatestHistory(Latest):
    """`latest` as each run that published anything left it."""

    __table__ = "latest_history"
    __key__ = ("run_id", *SERIES)

    run_id: pl.String = column("The run that left `latest` so.")
    published_at: Instant = column("When it did.")
    forecast_run_id: pl.String = column("The run that published the forecast.", nullable=True)
