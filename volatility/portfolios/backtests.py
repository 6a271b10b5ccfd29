"""A portfolio's backtests: those of a symbol whose returns are the portfolio's P&L."""

import polars as pl

from schemas.tables.backtests import BacktestTallies
from schemas.tables.base import ROW
from volatility.backtests import SCORED_COLUMNS, update_backtests
from volatility.formulas.outcomes import as_now_known


def backtest_portfolio(
    forecasts: pl.DataFrame, positions: pl.DataFrame, revised_returns: pl.DataFrame
) -> pl.DataFrame:
    """The rows of `portfolio_backtests`, from one portfolio's `portfolio_forecasts`.

    A P&L that holds a since revised return is not scored, nor is a VaR made from a false one.
    """
    lacking = set(SCORED_COLUMNS) - {*forecasts.columns, "symbol", "daily_return"}
    series = forecasts.with_columns(
        *(pl.lit(None, pl.Float64).alias(name) for name in lacking),
        symbol="portfolio",
        daily_return="pnl",
        # A flat book cannot breach, and would flatter the record.
        status=pl.when(pl.col("volatility") > 0).then("status"),
    )
    held = pl.concat(
        positions.select(symbol=name, positions_date="date") for name in ("symbol", "rate")
    )
    days = forecasts.sort("as_of").select(
        "portfolio", "model", pl.col("positions_date").shift(), date="as_of"
    )
    revised = (
        revised_returns.join(days, on=["model", "date"])
        .join(held, on=["symbol", "positions_date"], how="semi")
        .group_by("model", "date", symbol="portfolio")
        .agg(daily_return=pl.lit(None, pl.Float64), unscored_through=pl.max("unscored_through"))
    )
    scored = as_now_known(series.select(SCORED_COLUMNS).sort(ROW), revised)
    tests, _ = update_backtests(scored, BacktestTallies.no_rows())
    return tests.rename({"symbol": "portfolio"}).drop("model")
