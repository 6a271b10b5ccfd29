"""A project folder: its settings, and where things live in it."""

from dataclasses import dataclass
from datetime import date, datetime
from fnmatch import fnmatch
from pathlib import Path
from typing import Self
from zoneinfo import ZoneInfo

from schemas.errors import VolmillError, suggestion
from schemas.settings.model import Model
from schemas.settings.source import Source
from schemas.settings.top_level import Settings, read_settings

SETTINGS_FILE = "volmill.toml"


@dataclass(frozen=True)
class Project:
    """The folder that a command works in."""

    folder: Path
    settings: Settings

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """The project in `folder`, with default settings if it has no volmill.toml."""
        resolved = Path(folder).expanduser().resolve()
        if not resolved.is_dir():
            raise VolmillError(f"{folder} is not a folder. `volmill init --dir FOLDER` makes one.")
        return cls(resolved, read_settings(resolved / SETTINGS_FILE))

    @property
    def data_path(self) -> Path:
        """The folder that volmill writes."""
        return self.folder / "data"

    @property
    def decisions_path(self) -> Path:
        """The file of settled price alerts."""
        return self.folder / "decisions.csv"

    @property
    def named_symbols(self) -> set[str]:
        """The symbols that the settings name, whether or not they have prices."""
        models, sources = self.settings.models, self.settings.sources
        lists = [m.symbols for m in models] + [s.yahoo or s.symbols for s in sources]
        named = {symbol for symbols in lists for symbol in symbols or ()}
        return named.union(*(model.other_symbols for model in models))

    def today(self) -> date:
        """The date in the project's time zone."""
        return datetime.now(ZoneInfo(self.settings.timezone)).date()

    def model(self, name: str) -> Model:
        """The configured model of that name."""
        by_name = {model.name: model for model in self.settings.models}
        if name not in by_name:
            raise VolmillError(
                f'No model is named "{name}".{suggestion(name, by_name)} '
                f"The models are: {', '.join(by_name)}."
            )
        return by_name[name]

    def source_for(self, path: Path) -> Source:
        """The configured source whose path covers this file or folder, else a plain one."""
        target = path.resolve()
        for source in self.settings.sources:
            if source.path is None:
                continue
            pattern = (self.folder / Path(source.path).expanduser()).resolve()
            if target.is_relative_to(pattern) or _matches(target.parts, pattern.parts):
                return source
        return Source(path=str(path))


def _matches(parts: tuple[str, ...], pattern: tuple[str, ...]) -> bool:
    """Whether a glob names the path or one of its folders."""
    if not pattern or not parts:
        return not pattern
    if pattern[0] == "**":
        return any(_matches(parts[skip:], pattern[1:]) for skip in range(len(parts)))
    same = parts[0] == pattern[0] or fnmatch(parts[0], pattern[0])
    return same and _matches(parts[1:], pattern[1:])
