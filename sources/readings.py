"""Which files are read under which source's settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from schemas.errors import VolmillError
from schemas.settings.project import Project
from schemas.settings.source import Source
from sources.files import find_files


@dataclass(frozen=True)
class Reading:
    """Files, and the source that they are read as."""

    source: Source
    files: Sequence[Path]
    prefix: str  # before each name, where an earlier source reads the same files


def plan_readings(
    project: Project, paths: Sequence[str]
) -> tuple[list[Reading], list[VolmillError]]:
    """The given paths' files, else the configured ones, and the patterns that found nothing.

    A file belongs to the first source that covers it, and to any other of the very same path,
    as when each takes one sheet of a workbook.
    """
    configured = [source for source in project.settings.sources if source.path]
    patterns = {str(source.path): None for source in configured}
    pattern_of: dict[Path, str] = {}
    errors = []
    for pattern in paths or patterns:
        try:
            files = find_files(pattern, project.folder)
        except VolmillError as error:
            errors.append(error)
            continue
        for file in files:
            covering = project.source_for(file).path if paths and configured else None
            pattern_of.setdefault(file, covering if covering in patterns else pattern)
    files_of: dict[str, list[Path]] = {}
    for file, pattern in pattern_of.items():
        files_of.setdefault(pattern, []).append(file)
    readings = []
    for pattern, files in files_of.items():
        sources = [source for source in configured if source.path == pattern]
        for number, source in enumerate(sources or [Source(path=pattern)], 1):
            readings.append(Reading(source, files, f"[{number}] " if number > 1 else ""))
    return readings, errors
