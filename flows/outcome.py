"""How every run ends: on record and, if it was a night, in the report and told to the team.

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
def concluded(
    folder: str | Path,
    run: Run,
    warn: Callable[[str], None],
    say: Callable[[str], None] = lambda _: None,
) -> Iterator[Run]:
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
            _record(project, run, damaged)
            was_good = run.status == "completed"
            # After the record, so that the report tells of a night that failed.
            if fault := not damaged and _rebuild_report(project, run, say):
                run.end(RunFailedError("\n".join(filter(None, (run.message, fault)))))
                _record(project, run, damaged)
            if run.flow == "nightly" and (project.settings.notify or project.settings.heartbeat):
                from flows.notify import notify

                notify(project, run, warn)
            if fault and was_good:
                raise RunFailedError(fault)
            if fault:  # the run's own error is on its way up
                warn(fault)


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


def _rebuild_report(project: Project, run: Run, say: Callable[[str], None]) -> str | None:
    """Follow a night with the report, if the settings ask for it. Returns why that failed."""
    due = project.settings.report and run.flow == "nightly" and run.status != "cancelled"
    if not due or not current_snapshot(project.data_path):
        return None
    try:
        from tasks.report import build_report

        say(build_report(project, say))
    except Exception as error:  # a bug too: the team must still hear how the night went
        cause = str(error) if isinstance(error, VolmillError | OSError) else repr(error)
        return (
            f"The report could not be rebuilt. {cause.rstrip('.')}. "
            "No result was lost; `volmill report` tries again."
        )
    return None


def _record(project: Project, run: Run, damaged: bool) -> None:
    with suppress(VolmillError, OSError):  # which must not hide the run's own error
        # A command that was typed in the wrong folder leaves nothing there.
        if project.data_path.exists() or (project.folder / SETTINGS_FILE).exists():
            create_layout(project.data_path)
            unpublished_runs.record(project.data_path, run)
            if run.status != "completed" and not damaged:
                from warehouse.writer import publish_record

                publish_record(project.data_path, run)
