"""The queries behind `summary`."""

from schemas.model import Model
from schemas.summary import Summary
from warehouse.manifest import Manifest
from warehouse.reader import Results


def read_summaries(results: Results, symbol: str) -> list[Summary]:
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
        summaries.append(Summary(model, latest, fit, coefficients, diagnostics))
    return summaries
