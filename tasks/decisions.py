"""Decisions that the results do not know yet. Free of Prefect, for `status` and the report."""

from contextlib import suppress
from dataclasses import replace

from schemas.errors import VolmillError
from schemas.settings.project import Project
from schemas.status import ProjectStatus


def with_decisions(state: ProjectStatus, project: Project) -> ProjectStatus:
    """With the moves that decisions.csv settles. A run says what is wrong with that file."""
    if project.decisions_path.exists():
        from sources.side_files.decisions import read_decisions  # slow to import

        with suppress(VolmillError):
            return replace(state, decided=read_decisions(project.decisions_path))
    return state
