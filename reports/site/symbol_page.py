"""What a symbol's page shows."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from reports.site import commentary, history_charts, model_charts
from reports.site.model_tab import ModelTab
from reports.text.equations import equations, regression_weights
from reports.text.fit_summary import weights_note
from reports.text.runs import backfill_command
from schemas.report import SymbolReport
from schemas.status import Problem

_SUGGESTED_BACKFILL = timedelta(days=3 * 365)


def symbol_page(report: SymbolReport, problems: Sequence[Problem]) -> dict[str, Any]:
    """The template's variables."""
    tabs = [ModelTab(results) for results in report.models]
    lead = next((tab for tab in tabs if tab.path.height), tabs[0])
    return {
        "symbol": report.symbol,
        "problems": [problem for problem in problems if problem.symbol == report.symbol],
        "lead": lead,
        "price_chart": history_charts.price_chart(report),
        "returns_chart": history_charts.returns_chart(lead),
        "alerts": report.alerts.reverse().to_dicts(),
        "comparison_chart": history_charts.comparison_chart(tabs),
        "panels": [_panel(tab) for tab in tabs],
        "backfill": _backfill_command(report),
        "most_fits_drawn": history_charts.MOST_FITS_DRAWN,
    }


def _panel(tab: ModelTab) -> dict[str, Any]:
    estimated = tab.summary.estimates.keys() >= set(tab.model.terms)
    return {
        "tab": tab,
        "findings": commentary.findings(tab),
        "advice": commentary.advice(tab),
        "equations": equations(tab.model, tab.summary.estimates) if estimated else [],
        "weights": regression_weights(tab.model),
        "weights_note": weights_note(tab.model),
        "bands": history_charts.bands_chart(tab),
        "value_at_risk": history_charts.value_at_risk_chart(tab),
        "coefficient_charts": history_charts.coefficient_charts(tab),
        "term_structure": model_charts.term_structure_chart(tab),
        "news_impact": model_charts.news_impact_chart(tab),
        "autocorrelations": model_charts.autocorrelation_charts(tab),
        "qq": model_charts.qq_chart(tab),
    }


def _backfill_command(report: SymbolReport) -> str | None:
    if report.prices.is_empty():
        return None
    first, last = report.prices["date"][0], report.prices["date"][-1]
    start = max(first, last - _SUGGESTED_BACKFILL)
    return backfill_command(start, last, [report.symbol])
