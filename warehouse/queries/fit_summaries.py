"""The queries behind `summary`."""

from schemas.fit_summary import FitSummary
from schemas.settings.model import Model
from warehouse.queries.results import Results
from warehouse.snapshots.manifest import Manifest


def read_summaries(results: Results, symbol: str) -> list[FitSummary]:
    """A symbol's newest fit under each of its models."""
    definitions = Manifest.of(results.snapshot).models
    rows = results.query("FROM latest WHERE symbol = ?", [symbol]).to_dicts()
    summaries = []
    for latest in rows:
        key = [symbol, latest["model"], latest["fit_as_of"]]
        fits, coefficients, diagnostics = (
            results.query(f"FROM {table} WHERE symbol = ? AND model = ? AND as_of = ?", key)
            for table in ("fits", "coefficients", "diagnostics")
        )
        model = Model.model_validate(definitions.get(latest["model"], {"name": latest["model"]}))
        fit = fits.row(0, named=True) if fits.height else None
        summaries.append(FitSummary(model, latest, fit, coefficients, diagnostics))
    return summaries
