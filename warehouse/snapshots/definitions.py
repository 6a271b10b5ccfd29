"""The settings behind each model's name, which must not change while it has rows."""

from collections.abc import Iterable

import polars as pl

from schemas.errors import VolmillError, suggestion
from schemas.settings.model import Model
from schemas.tables.base import SERIES
from schemas.tables.bookkeeping import Coverage
from schemas.tables.catalog import results
from warehouse.snapshots.draft import Draft
from warehouse.snapshots.update import Update

# These change which rows exist or how they are found, not what they mean.
_NOT_DEFINING = {"name", "symbols", "engine"}


def defined_models(draft: Draft) -> dict[str, Model]:
    """Every model that has rows or is configured, as its rows were made."""
    return {name: Model.model_validate(each) for name, each in draft.manifest.models.items()}


def is_defined(draft: Draft, model: Model) -> bool:
    """Whether rows may be made with these settings."""
    return defined_models(draft).get(model.name) == model.model_copy(update={"symbols": None})


def define_models(draft: Draft, models: Iterable[Model]) -> dict[str, VolmillError]:
    """Record the models' settings, and refuse those that would give a name a second meaning."""
    defined, with_rows, refusals = defined_models(draft), _models_with_rows(draft), {}
    for model in models:
        before = defined[model.name] if model.name in with_rows else model
        changes = [
            f"{key} from {getattr(before, key)!r} to {value!r}"
            for key, value in model
            if key not in _NOT_DEFINING and value != getattr(before, key)
        ]
        if changes:
            refusals[model.name] = VolmillError(
                f'The model "{model.name}" was not run: it has published rows, and its settings '
                f"have changed: {', '.join(changes)}.\nGive the new settings a new name, or "
                f"withdraw the old rows with `volmill retire {model.name}`."
            )
        else:
            draft.manifest.models[model.name] = model.model_dump(mode="json", exclude={"symbols"})
    return refusals


def retire_model(update: Update, name: str) -> None:
    """Withdraw all of a model's rows, so that its name is free."""
    draft, with_rows = update.draft, _models_with_rows(update.draft)
    if name not in with_rows:
        raise VolmillError(f'No model "{name}" has published rows.{suggestion(name, with_rows)}')
    coverage = draft.read(Coverage)
    for table in results(parent=None):
        update.remove(table, coverage.filter(model=name).select(SERIES).unique())
    update.finish()
    draft.replace(Coverage, coverage.filter(pl.col("model") != name))
    del draft.manifest.models[name]


def _models_with_rows(draft: Draft) -> set[str]:
    return set(draft.read(Coverage)["model"])
