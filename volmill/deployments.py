"""prefect.yaml's deployments, for one project."""

from pathlib import Path

import yaml
from prefect.deployments.runner import RunnerDeployment
from prefect.schedules import Schedule
from prefect.utilities.templating import apply_values

from schemas.errors import VolmillError
from schemas.settings.project import SETTINGS_FILE, Project
from volmill.server.schedules import ever_fires

_SHIPPED = Path(__file__).with_name("prefect.yaml")  # in a wheel; a checkout has it at its root
DECLARATIONS_PATH = _SHIPPED if _SHIPPED.exists() else Path(__file__).parents[1] / "prefect.yaml"
_DECLARATIONS = yaml.safe_load(DECLARATIONS_PATH.read_bytes())


def read_project(default_cron: str) -> dict[str, str]:
    """prefect.yaml's build step: the current folder, and the schedule in its settings."""
    project = Project.load(".")
    own, zone = project.settings.schedule, project.settings.timezone
    cron = default_cron if own is None else own
    if not ever_fires(cron, zone):
        raise VolmillError(
            f'{project.folder / SETTINGS_FILE}: schedule: "{cron}" is not a cron line that ever '
            f'comes due. Give minute, hour, day, month and weekday, as in "{default_cron}".'
        )
    return {"folder": str(project.folder), "cron": cron, "timezone": zone}


def declared_project() -> dict[str, str]:
    """What the build step gives in the current folder."""
    (step,) = _DECLARATIONS["build"][0].values()
    return read_project(step["default_cron"])


def declared_deployments() -> list[RunnerDeployment]:
    """What `prefect deploy --all` makes in the current folder, less the work pool."""
    return [
        RunnerDeployment.from_entrypoint(
            entry["entrypoint"],
            name=entry["name"],
            description=entry["description"],
            schedules=[Schedule(**schedule) for schedule in entry.get("schedules", [])],
        )
        for entry in apply_values(_DECLARATIONS["deployments"], {"project": declared_project()})
    ]
