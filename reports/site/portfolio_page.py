"""What a portfolio's page, and its part of the front page, show."""

from typing import Any

import numpy as np
import polars as pl

from reports.site.chart_data import Precise
from reports.site.figures import (
    BLUE,
    FEWEST_DATES,
    GREY,
    PALETTE,
    RED,
    Figure,
    dots,
    figure,
    joined,
    line,
    unbroken,
)
from reports.site.statistical_tests import TrackRecord, judged
from reports.text.portfolios import (
    MEASURES,
    describe_change,
    describe_positions,
    top_contributors,
)
from schemas.report import PortfolioRisk

_MONEY = {"hoverformat": ",.0f"}


def portfolio_page(risk: PortfolioRisk) -> dict[str, Any]:
    """The template's `book`."""
    latest, currency = risk.latest, f", {risk.latest['currency']}" * bool(risk.latest["currency"])
    is_held, total = latest["status"] == "stale", latest["expected_shortfall_975"]
    positions = risk.contributions.with_columns(
        share=pl.col("expected_shortfall_975") / (total or pl.lit(None, pl.Float64))
    )
    return latest | {
        "is_held": is_held,
        "measures": {title: latest[name] for name, title in MEASURES.items()},
        "holdings": describe_positions(latest),
        "change": "" if is_held else describe_change(latest),
        "contributors": top_contributors(risk).to_dicts(),
        "positions": positions.to_dicts(),
        "stresses": risk.stresses.to_dicts(),
        "record": TrackRecord(judged(risk.backtests).to_dicts()),
        "pnl_chart": _pnl_chart(risk.history, f"P&L{currency}"),
        "risk_chart": _risk_chart(risk.history, f"Next session{currency}"),
    }


def _pnl_chart(history: pl.DataFrame, title: str) -> Figure | None:
    """Each session's P&L over the VaR that was published before it."""
    session, limit = pl.col("as_of").shift(-1), -pl.col("value_at_risk_99")
    rows = history.select(session, "outcome", limit).drop_nulls()
    if rows.height < FEWEST_DATES:
        return None
    dates, pnl, limits = (column.to_numpy() for column in rows)
    traces = [
        dots("P&L", dates, Precise(pnl), GREY),
        *joined([line("99% VaR", dates[p], Precise(limits[p]), BLUE)] for p in unbroken(dates)),
    ]
    if len(breaches := np.flatnonzero(pnl < limits)):
        traces.append(dots("Breach", dates[breaches], Precise(pnl[breaches]), RED, 7))
    return figure(traces, None, title, yaxis=_MONEY)


def _risk_chart(history: pl.DataFrame, title: str) -> Figure | None:
    if history["volatility"].count() < FEWEST_DATES:
        return None
    dates = history["as_of"].to_numpy()
    traces = joined(
        [
            line(measure, dates[part], Precise(history[name].to_numpy()[part]), color, 1.3)
            for (name, measure), color in zip(MEASURES.items(), PALETTE, strict=False)
        ]
        for part in unbroken(dates)
    )
    return figure(traces, None, title, yaxis=_MONEY | {"rangemode": "tozero"})
