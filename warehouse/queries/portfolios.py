"""What `volmill portfolio`, the report and a run's summary show of portfolios."""

import polars as pl

from schemas.report import PortfolioRisk
from warehouse.queries.results import Results


def read_latest_portfolios(results: Results) -> pl.DataFrame:
    """`portfolio_latest`, by name."""
    return results.query("FROM portfolio_latest ORDER BY portfolio")


def read_portfolios(results: Results) -> list[PortfolioRisk]:
    """Each portfolio's newest risk, and its history."""
    found = []
    for latest in read_latest_portfolios(results).iter_rows(named=True):
        own, name = "WHERE portfolio = $1", [latest["portfolio"]]
        contributions = results.query(
            f"FROM portfolio_contributions {own} AND as_of = $2 "
            "ORDER BY expected_shortfall_975 DESC NULLS LAST, symbol",
            [*name, latest["as_of"]],
        )
        history = results.query(f"FROM portfolio_forecasts {own} ORDER BY as_of", name)
        stresses = results.query(
            f"FROM portfolio_stresses {own} ORDER BY pnl DESC NULLS LAST, scenario", name
        )
        backtests = results.query(f"FROM portfolio_backtests {own} ORDER BY measure, test", name)
        found.append(PortfolioRisk(latest, history, contributions, stresses, backtests))
    return found
