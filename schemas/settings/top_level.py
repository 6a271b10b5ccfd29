"""volmill.toml, and what to say when it is wrong."""

import re
import tomllib
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from pydantic import Field, ValidationError, ValidationInfo, field_serializer, field_validator
from pydantic_core import ErrorDetails

from schemas.errors import VolmillError, suggestion
from schemas.settings.export import Export
from schemas.settings.model import Model
from schemas.settings.portfolio import Portfolio
from schemas.settings.secrets import MASK, masked
from schemas.settings.section import Section
from schemas.settings.source import Source

_SECRET_KEYS = {"url", "database", "headers", "notify", "heartbeat", "to"}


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
    notify: tuple[str, ...] = Field(default=(), repr=False)
    """Apprise addresses that are told when a night fails, or something newly needs attention."""
    notify_on_success: bool = False
    """Send a message after a clean night too."""
    heartbeat: str | None = Field(default=None, repr=False)
    """An HTTP(S) address that is called after each good night."""
    report: str | None = Field(default=None, min_length=1)
    """A folder, relative to the project, in which the HTML report is rebuilt after each night."""
    sources: tuple[Source, ...] = ()
    """Where prices come from."""
    models: tuple[Model, ...] = Field(default=(Model(),), min_length=1)
    """What is fitted."""
    portfolios: tuple[Portfolio, ...] = ()
    """Books of positions whose risk is worked out."""
    exports: tuple[Export, ...] = ()
    """Where tables are copied to."""

    @field_serializer("notify", "heartbeat", when_used="json")
    def _masked_whole(self, addresses: object) -> object:
        return addresses and MASK  # a webhook's secret may be any part of its address

    @field_validator("exports")
    @classmethod
    def _distinct_targets(cls, exports: tuple[Export, ...]) -> tuple[Export, ...]:
        for to, count in Counter(export.to for export in exports).items():
            if count > 1:
                raise ValueError(f"{count} exports go to {masked(to)}. List their tables in one.")
        return exports

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            hint = suggestion(name, available_timezones())
            raise ValueError(f'"{name}" is not a time zone.{hint}') from None
        return name

    @field_validator("models", "portfolios")
    @classmethod
    def _distinct_names(cls, entries: tuple[Any, ...], info: ValidationInfo) -> tuple[Any, ...]:
        for name, count in Counter(entry.name for entry in entries).items():
            if count > 1:
                raise ValueError(
                    f'{count} {info.field_name} are named "{name}". Give each a name of its own.'
                )
        return entries

    @field_validator("portfolios")
    @classmethod
    def _with_models(
        cls, portfolios: tuple[Portfolio, ...], info: ValidationInfo
    ) -> tuple[Portfolio, ...]:
        models = info.data.get("models")  # absent if they are wrong themselves
        return tuple(each.with_model(models) for each in portfolios) if models else portfolios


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


def salvage_notify(path: Path) -> tuple[str, ...]:
    """The `notify` addresses of a file that is wrong elsewhere, even in its syntax."""
    with suppress(OSError):
        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
        first = next(
            (n for n, line in enumerate(lines) if re.match(r"\s*notify\s*=", line)), len(lines)
        )
        for last in range(first, len(lines)):
            with suppress(tomllib.TOMLDecodeError):  # the list goes on
                given = tomllib.loads("\n".join(lines[first : last + 1]))["notify"]
                return tuple(map(str, given if isinstance(given, list) else [given]))
    return ()


def _explain(problem: ErrorDetails) -> str:
    location, given = problem["loc"], problem["input"]
    place = " ".join(f"#{part + 1}" if isinstance(part, int) else part for part in location)
    if "://" in str(given) or _SECRET_KEYS.intersection(location):  # it may hold a secret
        given = {} if isinstance(given, dict) else MASK
    match problem["type"]:
        case "missing":
            return f"{place}: this key is required."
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
