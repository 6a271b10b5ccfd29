"""The newest fits, for `summary` and the report."""

from collections.abc import Iterable, Iterator

import polars as pl

from schemas.errors import VolmillError, suggestion
from schemas.report import FitSummary
from schemas.settings.model import Model
from warehouse.queries.by_key import read_by_key
from warehouse.queries.results import Results
from warehouse.snapshots.manifest import Manifest


def published_models(results: Results, names: Iterable[str]) -> dict[str, Model]:
    """The settings that each model's rows were made with."""
    stored = Manifest.of(results.snapshot).models
    return {name: Model.model_validate(stored.get(name, {}) | {"name": name}) for name in names}


def read_symbol_fits(results: Results, symbol: str, model: str | None) -> list[FitSummary]:
    """A symbol's newest fit under one model, or under each."""
    results.require_symbols([symbol])
    latest = results.query("FROM latest WHERE symbol = ?", [symbol])
    models = published_models(results, latest["model"])
    if model is not None and model not in models:
        raise VolmillError(
            f'{symbol} has no results under a model "{model}".{suggestion(model, models)} '
            f"It has: {', '.join(models)}."
        )
    return list(read_fits(results, latest.filter(model=model) if model else latest, models))


def read_fits(
    results: Results, latest: pl.DataFrame, models: dict[str, Model]
) -> Iterator[FitSummary]:
    """The fit behind each of some rows of `latest`."""
    symbols, dates = (latest[c].drop_nulls().unique().to_list() for c in ("symbol", "fit_as_of"))
    columns = "symbol", "model", "as_of"
    fits, coefficients, diagnostics = (
        read_by_key(results, f"FROM {table}", columns, symbol=symbols, as_of=dates)
        for table in ("fits", "coefficients", "diagnostics")
    )
    for row in latest.to_dicts():
        key = row["symbol"], row["model"], row["fit_as_of"]
        fit = next(fits(*key).iter_rows(named=True), None)
        yield FitSummary(models[row["model"]], row, fit, coefficients(*key), diagnostics(*key))
