"""What the page of a symbol shows."""

from datetime import date, timedelta
from functools import cache
from typing import Any

from reports.site import commentary, history_charts, model_charts, verdicts
from reports.site.attention import Attention
from reports.site.model_tab import ModelTab
from reports.site.symbol_results import SymbolResults
from reports.text.equations import describe, equations, regression_weights
from reports.text.fit_summary import RETURNS, weights_note
from reports.text.runs import backfill_command

_SUGGESTED_BACKFILL = timedelta(days=3 * 365)

_weights = cache(regression_weights)


def symbol_page(results: SymbolResults, attention: Attention, newest: date) -> dict[str, Any]:
    """The template's variables. `newest` is the date of the project's newest forecast."""
    symbol, tabs = results.symbol, results.tabs
    lead = next((tab for tab in tabs if len(tab.path["date"])), tabs[0])
    alerts = attention.with_states(results.alerts)
    return {
        "symbol": symbol,
        "source": lead.latest["source"],
        "problems": attention.by_symbol.get(symbol, []),
        "silent": attention.silent.get(symbol),
        "lead": lead,
        "price_chart": history_charts.price_chart(results.prices, alerts),
        "returns_chart": history_charts.returns_chart(lead),
        "alerts": alerts[::-1],
        "comparison_chart": history_charts.comparison_chart(tabs),
        "panels": [_panel(tab, newest) | {"ranking": verdicts.ranking(tab, tabs)} for tab in tabs],
        "backfill": _backfill_command(results),
        "most_fits_drawn": history_charts.MOST_FITS_DRAWN,
    }


def _panel(tab: ModelTab, newest: date) -> dict[str, Any]:
    estimated = tab.by_term.keys() >= set(tab.model.terms)
    return {
        "tab": tab,
        "title": describe(tab.model),
        "series": RETURNS[tab.model.returns],
        "status": verdicts.status(tab, newest),
        "why": verdicts.why_it_moved(tab),
        "parts": verdicts.parts_of_change(tab),
        "findings": commentary.findings(tab),
        "backtest_findings": list(commentary.backtest_findings(tab)),
        "advice": commentary.advice(tab),
        "equations": equations(tab.model, tab.by_term) if estimated else [],
        "weights": _weights(tab.model) if tab.is_ensemble else None,
        "weights_note": weights_note(tab.model),
        "bands": history_charts.bands_chart(tab),
        "value_at_risk": history_charts.value_at_risk_chart(tab),
        "coefficient_charts": history_charts.coefficient_charts(tab),
        "term_structure": model_charts.term_structure_chart(tab),
        "news_impact": model_charts.news_impact_chart(tab),
        "autocorrelations": model_charts.autocorrelation_charts(tab),
        "qq": model_charts.qq_chart(tab),
    }


def _backfill_command(results: SymbolResults) -> str | None:
    if not len(dates := results.prices["date"]):
        return None
    first, last = dates[[0, -1]].tolist()
    return backfill_command(max(first, last - _SUGGESTED_BACKFILL), last, [results.symbol])
