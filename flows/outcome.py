"""How every run ends: on record and, if it was a night, told to the team.

This imports no Prefect and little else until the end, so that a command can use it from its start.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from schemas.errors import DamageError, RunFailedError, VolmillError
from schemas.run import Run
from schemas.settings.project import SETTINGS_FILE, Project
from schemas.settings.top_level import Settings, salvage_notify
from warehouse import unpublished_runs
from warehouse.layout import create_layout, current_snapshot

_NESTED: ContextVar[list[Run]] = ContextVar("nested_runs")


@contextmanager
def concluded(folder: str | Path, run: Run, warn: Callable[[str], None]) -> Iterator[Run]:
    """Conclude the run however the block ends. A flow's run takes the place of its command's."""
    nested, damaged = _NESTED.get([]), False
    nested.append(run)
    token = _NESTED.set(nested)
    try:
        yield run
    except BaseException as error:
        run.end(error)
        damaged = isinstance(error, DamageError)
        raise
    finally:
        _NESTED.reset(token)
        if nested[-1] is run:
            project = _project_in(Path(folder).expanduser().resolve())
            with suppress(VolmillError, OSError):  # which must not hide the run's own error
                _record(project, run, publish=run.status != "completed" and not damaged)
            if run.flow == "nightly" and (project.settings.notify or project.settings.heartbeat):
                from flows.notify import notify

                notify(project, run, warn)


def conclude_crashed(
    folder: Path, run_id: str, cause: str | None, warn: Callable[[str], None]
) -> None:
    """Conclude a night from another process, unless its own still could."""
    data = _project_in(folder.resolve()).data_path
    known = {run.run_id for run in unpublished_runs.entries(data).values()}
    if current_snapshot(data):
        from warehouse.queries.results import Results
        from warehouse.queries.status import read_status

        with Results.open(data, private=True) as results:
            known = {run.run_id for run in read_status(results, data).runs}
    if run_id not in known:
        with concluded(folder, Run(run_id=run_id, flow="nightly"), warn) as run:
            run.end(RunFailedError(f"Its process died. {cause or ''}"))


def _project_in(folder: Path) -> Project:
    try:
        return Project.load(folder)
    except VolmillError:
        return Project(folder, Settings(notify=salvage_notify(folder / SETTINGS_FILE)))


def _record(project: Project, run: Run, publish: bool) -> None:
    # A command that was typed in the wrong folder leaves nothing there.
    if project.data_path.exists() or (project.folder / SETTINGS_FILE).exists():
        create_layout(project.data_path)
        unpublished_runs.record(project.data_path, run)
        if publish:
            from warehouse.writer import publish_record

            publish_record(project.data_path, run)
