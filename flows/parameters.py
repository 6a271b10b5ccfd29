"""The flows' parameters. Free of Prefect, so that a command can check them before it starts."""

import re
from datetime import date
from importlib.util import find_spec
from typing import Annotated

from pydantic.json_schema import SkipJsonSchema

from schemas.errors import VolmillError
from schemas.settings.model import Model
from schemas.settings.project import Project
from schemas.settings.top_level import Settings

# These are for the command line. The UI's forms leave out what is not in the schema.
Paths = Annotated[tuple[str, ...], SkipJsonSchema()]
Folder = Annotated[str, SkipJsonSchema()]


def check_not_future(project: Project, as_of: date | None) -> None:
    """Refuse a nightly run for a day that has not come."""
    if as_of and as_of > project.today():
        raise VolmillError(f"{as_of} is in the future: today is {project.today()}.")


def check_range(start: date, end: date) -> None:
    """Refuse a range that runs backwards."""
    if start > end:
        raise VolmillError(f"The start, {start}, is after the end, {end}. Swap them.")


def check_dask_extra(settings: Settings) -> None:
    """Refuse a cluster that this install cannot use."""
    if settings.dask_scheduler is not None and find_spec("prefect_dask") is None:
        raise VolmillError(
            "dask_scheduler is set in volmill.toml, but prefect-dask is not installed. "
            "Install volmill with its `dask` extra, or remove the setting."
        )


def chosen_models(project: Project, names: str) -> tuple[Model, ...]:
    """The models that are named, or all for none."""
    return tuple(map(project.model, listed(names))) or project.settings.models


def listed(text: str) -> list[str]:
    """The distinct items of a text, between commas, line breaks or tabs."""
    return list(
        dict.fromkeys(filter(None, (item.strip() for item in re.split(r"[,\r\n\t]", text))))
    )
