"""When a run exports."""

import time

from schemas.errors import VolmillError
from schemas.settings.project import Project
from schemas.settings.secrets import masked
from tasks.progress import say
from warehouse.layout import current_snapshot

SECONDS_BETWEEN_EXPORTS = 60
MOST_SHARE_OF_TIME = 0.1


class Exporter:
    """Exports at a run's end, and now and then between its commits.

    A copy after each of a backfill's pieces would cost time in the square of their number.
    """

    def __init__(self) -> None:
        self.due = time.monotonic() + SECONDS_BETWEEN_EXPORTS

    def export_if_due(self, project: Project) -> None:
        """What fails now is tried again, and reported, at the end."""
        if (began := time.monotonic()) >= self.due:
            self.export(project)
            took = time.monotonic() - began
            self.due = began + max(SECONDS_BETWEEN_EXPORTS, took / MOST_SHARE_OF_TIME)

    def export(self, project: Project) -> list[VolmillError]:
        """Bring every target up to date, and return the errors of those that failed."""
        errors = []
        for export in project.settings.exports if current_snapshot(project.data_path) else ():
            from tasks.export import export_tables  # its libraries are slow to import

            try:
                if export_tables(project, export):
                    say(f"Exported {', '.join(export.tables)} to {masked(export.to)}.")
            except VolmillError as error:
                errors.append(error)
        return errors
