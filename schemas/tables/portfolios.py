"""The risk of each portfolio. All amounts are money, in the portfolio's currency."""

from typing import Any, ClassVar

import polars as pl

from schemas.tables.backtests import BacktestColumns
from schemas.tables.base import Storage, Table, column, number
from schemas.tables.forecasts import STATUSES

PORTFOLIO_ROW = ("portfolio", "as_of")


def _amount(description: str) -> Any:
    return number(description, nullable=True)


class PortfolioRow(Table):
    """The start of the key of every table of portfolios."""

    portfolio: pl.String = column("The portfolio's name in the settings.")


class PortfolioForecasts(PortfolioRow):
    """A portfolio's risk over the next session, in money, as it was known at each close."""

    __table__ = "portfolio_forecasts"
    __key__: ClassVar[tuple[str, ...]] = PORTFOLIO_ROW
    __storage__ = Storage(partition="year", superseded=True)

    as_of: pl.Date = column("The date of the last price that the row knows.")
    model: pl.String = column("The model whose forecasts it uses.")
    currency: pl.String = column("That of all amounts, if it was named.", nullable=True)
    positions_date: pl.Date = column("The date of the positions in force.", nullable=True)
    n_positions: pl.Int64 = column("Symbols held.", nullable=True, ge=0)
    net_value: pl.Float64 = _amount("Longs less shorts.")
    gross_value: pl.Float64 = _amount("Longs plus shorts.")
    previous_date: pl.Date = column("The session that `pnl` starts from.", nullable=True)
    pnl: pl.Float64 = _amount("Hypothetical: what that session's positions made up to `as_of`.")
    volatility: pl.Float64 = _amount("Of the next session's P&L.")
    value_at_risk_95: pl.Float64 = _amount(
        "The next session's loss that is exceeded 5% of the time; losses are positive."
    )
    value_at_risk_99: pl.Float64 = _amount("The same, exceeded 1% of the time.")
    expected_shortfall_975: pl.Float64 = _amount("The mean of the worst 2.5%.")
    value_at_risk_975: pl.Float64 = _amount("The loss at which those begin.")
    ewma_volatility: pl.Float64 = _amount("The benchmark: RiskMetrics', of the same positions.")
    change_from_trades: pl.Float64 = _amount(
        "`value_at_risk_99`, less what it would be with the positions of `previous_date`."
    )
    n_scenarios: pl.Int64 = column("The past sessions that were simulated.", nullable=True, ge=0)
    missing_share: pl.Float64 = number(
        "The part of the gross value, from 0 to 1, that has no forecast and is not in the risk.",
        nullable=True,
        low=0,
    )
    status: pl.String = column("How far the row can be trusted.", isin=STATUSES)
    reason: pl.String = column(
        "Why the status is not `ok`, with the positions at fault and their share.", nullable=True
    )
    run_id: pl.String = column("The run that published the row.")
    fingerprint: pl.Int64 = column(
        "A hash of the positions, settings, forecasts and closes that the row was made from.",
        nullable=True,
    )


class PortfolioLatest(PortfolioForecasts):
    """Every configured portfolio's newest row, with its status as of the newest run."""

    __table__ = "portfolio_latest"
    __key__ = ("portfolio",)

    as_of: pl.Date = column("The date of the last price that the row knows.", nullable=True)
    run_id: pl.String = column("The run that published the row.", nullable=True)
    value_at_risk_change: pl.Float64 = _amount(
        "`value_at_risk_99`, less that of `previous_date`; NULL if that date has no row."
    )
    change_from_market: pl.Float64 = _amount("The part that is not `change_from_trades`.")


class PortfolioContributions(PortfolioRow):
    """Each position's part in its portfolio's risk. A hedge's is negative."""

    __table__ = "portfolio_contributions"
    __key__ = (*PORTFOLIO_ROW, "symbol")
    __storage__ = Storage(partition="year", parent=PortfolioForecasts, superseded=True)

    as_of: pl.Date = column("That of the portfolio's row.")
    symbol: pl.String = column("Ticker.")
    value: pl.Float64 = _amount("Negative for a short; NULL without a price or exchange rate.")
    volatility: pl.Float64 = _amount("These sum to the portfolio's; NULL without a forecast.")
    expected_shortfall_975: pl.Float64 = _amount(
        "Its mean loss in the portfolio's worst scenarios. These sum to the portfolio's too."
    )
    status: pl.String = column("That of its forecast, or of its exchange rate's.", isin=STATUSES)


class PortfolioStresses(PortfolioRow):
    """The newest positions, held through past sessions as those really went."""

    __table__ = "portfolio_stresses"
    __key__ = ("portfolio", "scenario")

    scenario: pl.String = column("`worst_1d`, `worst_5d`, `worst_21d`, or a name in `stresses`.")
    as_of: pl.Date = column("The date of the positions' values.")
    first_date: pl.Date = column("The first session whose return counts.")
    last_date: pl.Date = column("The last.")
    pnl: pl.Float64 = _amount("Negative for a loss; NULL if no position has prices of that time.")
    missing_share: pl.Float64 = number(
        "The part of the gross value, from 0 to 1, that lacks prices of that time.", low=0
    )
    fingerprint: pl.Int64 = column("A hash of what the row was made from.")


class PortfolioBacktests(BacktestColumns, PortfolioRow):
    """Tests of `portfolio_forecasts` against the P&L that followed: those of `backtests`."""

    __table__ = "portfolio_backtests"
    __key__ = ("portfolio", "measure", "test")
