"""What a symbol's page shows."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from reports.site import history_charts, model_charts, reading
from reports.site.view import View
from reports.site.wording import STATUSES
from reports.text.equations import equations
from reports.text.runs import backfill_command
from schemas.health import Concern
from schemas.report import SymbolReport

_SUGGESTED_BACKFILL = timedelta(days=3 * 365)


def symbol_page(dossier: SymbolReport, concerns: Sequence[Concern]) -> dict[str, Any]:
    """The template's variables."""
    views = [View(track) for track in dossier.tracks]
    lead = next((view for view in views if view.path.height), views[0])
    return {
        "symbol": dossier.symbol,
        "statuses": STATUSES,
        "concerns": [concern for concern in concerns if concern.symbol == dossier.symbol],
        "lead": lead,
        "price_chart": history_charts.price_chart(dossier),
        "returns_chart": history_charts.returns_chart(lead),
        "alerts": dossier.alerts.reverse().to_dicts(),
        "comparison_chart": history_charts.comparison_chart(views),
        "panels": [_panel(view) for view in views],
        "backfill": _backfill_command(dossier),
        "most_fits_drawn": history_charts.MOST_FITS_DRAWN,
    }


def _panel(view: View) -> dict[str, Any]:
    estimated = view.estimates.keys() >= set(view.model.terms)
    return {
        "view": view,
        "findings": reading.findings(view),
        "advice": reading.advice(view),
        "coverage": reading.coverage(view),
        "equations": equations(view.model, view.estimates) if estimated else [],
        "coefficients": view.track.summary.coefficients.to_dicts(),
        "bands": history_charts.bands_chart(view),
        "value_at_risk": history_charts.value_at_risk_chart(view),
        "coefficient_charts": history_charts.coefficient_charts(view),
        "term_structure": model_charts.term_structure_chart(view),
        "news_impact": model_charts.news_impact_chart(view),
        "autocorrelations": model_charts.autocorrelation_charts(view),
        "qq": model_charts.qq_chart(view),
    }


def _backfill_command(dossier: SymbolReport) -> str | None:
    if dossier.prices.is_empty():
        return None
    first, last = dossier.prices["date"][0], dossier.prices["date"][-1]
    start = max(first, last - _SUGGESTED_BACKFILL)
    return backfill_command(start, last, [dossier.symbol])
