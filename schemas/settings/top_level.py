"""volmill.toml, and what to say when it is wrong."""

import re
import tomllib
from collections import Counter
from pathlib import Path
from typing import get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from pydantic import Field, ValidationError, field_validator
from pydantic_core import ErrorDetails

from schemas.errors import VolmillError, suggestion
from schemas.settings.model import Model
from schemas.settings.section import Section
from schemas.settings.source import Source


class Settings(Section):
    """The top level of volmill.toml."""

    timezone: str = "America/New_York"
    """The zone of the schedule, which also turns a scheduled time into a date."""
    schedule: str | None = None
    """When the nightly deployment runs, as a cron line; by default prefect.yaml's."""
    max_sessions_behind: int = Field(default=2, ge=0)
    """A symbol that misses more sessions than this is `stale`; if all do, the run fails."""
    max_missing_share: float = Field(default=0.25, ge=0, le=1)
    """The run fails when more than this share of the active symbols got no new price."""
    keep_snapshots_hours: float = Field(default=24, ge=0)
    """How long a replaced snapshot stays readable for the sessions that are pinned to it."""
    corporate_actions: str | None = None
    """A file of splits and dividends, relative to the project."""
    dask_scheduler: str | None = None
    """A Dask scheduler's address, such as tcp://127.0.0.1:8786, to fit on its cluster."""
    sources: tuple[Source, ...] = ()
    """Where prices come from."""
    models: tuple[Model, ...] = Field(default=(Model(),), min_length=1)
    """What is fitted."""

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            hint = suggestion(name, available_timezones())
            raise ValueError(f'"{name}" is not a time zone.{hint}') from None
        return name

    @field_validator("models")
    @classmethod
    def _distinct_names(cls, models: tuple[Model, ...]) -> tuple[Model, ...]:
        name, count = Counter(model.name for model in models).most_common(1)[0]
        if count > 1:
            raise ValueError(f'{count} models are named "{name}". Give each a name of its own.')
        return models


def read_settings(path: Path) -> Settings:
    """The settings in `path`, or the defaults if there is no such file."""
    if not path.exists():
        return Settings()
    try:
        return Settings.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise VolmillError(f"{path} cannot be read as TOML in UTF-8: {error}") from None
    except ValidationError as error:
        problems = error.errors()
        # A list whose only entry is wrong is also reported as too short.
        causes = [problem for problem in problems if problem["type"] != "too_short"] or problems
        raise VolmillError("\n".join(f"{path}: {_explain(cause)}" for cause in causes)) from None


def _explain(problem: ErrorDetails) -> str:
    location, given = problem["loc"], problem["input"]
    place = " ".join(f"#{part + 1}" if isinstance(part, int) else part for part in location)
    match problem["type"]:
        case "extra_forbidden":
            *within, key = map(str, location)
            fields = Settings.model_fields
            section = get_args(fields[within[0]].annotation)[0] if within else Settings
            hint = suggestion(key, section.model_fields, cutoff=0)
            if within and key in fields:
                hint = " Move it above the first [[section]]."
            return f"{place}: unknown key.{hint}"
        case "literal_error":
            valid = problem["ctx"]["expected"]
            hint = suggestion(str(given), re.findall(r"'([^']*)'", valid))
            return f"{place}: {given!r} is not one of {valid}.{hint}"
        case "value_error":
            return f"{place}: {problem['ctx']['error']}"
        case "tuple_type" if isinstance(given, dict):
            return f"{place}: write [[{location[-1]}]], with double brackets."
        case "tuple_type":
            return f"{place}: write a list, such as [{given!r}]."
    return f"{place}: {problem['msg']}, not {given!r}."
