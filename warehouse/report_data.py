"""The queries behind `report` and a run's summary."""

from collections.abc import Sequence

from schemas.model import Model
from schemas.report import Universe
from warehouse.manifest import Manifest
from warehouse.reader import Results


def read_universe(results: Results, configured: Sequence[Model]) -> Universe:
    """`latest`, and the settings that its rows were made with. `configured` gives their order."""
    published = set(results.query("SELECT DISTINCT model FROM latest")["model"])
    by_name = {model.name: model for model in configured}
    names = [name for name in dict.fromkeys([*by_name, *sorted(published)]) if name in published]
    definitions = Manifest.of(results.snapshot).models
    models = {
        name: Model.model_validate(definitions.get(name, {}) | {"name": name}) for name in names
    }
    latest = results.query(
        "FROM latest ORDER BY symbol, list_position(?::VARCHAR[], model)", [names]
    )
    return Universe(models, latest)
