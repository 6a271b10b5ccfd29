"""What the front page shows of a portfolio."""

from typing import Any

import polars as pl

from reports.site.figures import BLUE, GREY, RED, Figure, dots, figure, joined, line, split_at_gaps
from reports.text.portfolios import (
    MEASURES,
    describe_backtest,
    describe_change,
    describe_positions,
    top_contributors,
)
from schemas.report import PortfolioRisk

_FEWEST_DATES = 5  # for a chart over time


def portfolio_section(risk: PortfolioRisk) -> dict[str, Any]:
    """The template's variables."""
    sentences = [describe_positions(risk.latest), describe_change(risk.latest)]
    return risk.latest | {
        "measures": {title: risk.latest[name] for name, title in MEASURES.items()},
        "summary": " ".join(filter(None, sentences)),
        "contributors": top_contributors(risk).to_dicts(),
        "stresses": risk.stresses.to_dicts(),
        "breaches": " ".join(describe_backtest(risk)),
        "chart": _pnl_chart(risk.history, risk.latest["currency"]),
    }


def _pnl_chart(history: pl.DataFrame, currency: str | None) -> Figure | None:
    """Each session's P&L over the VaR that was published before it."""
    follows = pl.col("previous_date") == pl.col("as_of").shift()
    limit = pl.when(follows).then(-pl.col("value_at_risk_99").shift())
    rows = history.select("as_of", "pnl", limit=limit).drop_nulls()
    if rows.height < _FEWEST_DATES:
        return None
    breaches = rows.filter(pl.col("pnl") < pl.col("limit"))
    limits = ([line("99% VaR", p["as_of"], p["limit"], BLUE)] for p in split_at_gaps(rows, "as_of"))
    traces = [dots("P&L", rows["as_of"], rows["pnl"], GREY), *joined(limits)]
    if breaches.height:
        traces.append(dots("Breach", breaches["as_of"], breaches["pnl"], RED, 7))
    return figure(
        traces, None, f"P&L{f', {currency}' * bool(currency)}", yaxis={"hoverformat": ",.0f"}
    )
