"""volmill init."""

from argparse import Namespace

from reports.text.formatting import printable
from schemas.errors import VolmillError
from schemas.settings.project import SETTINGS_FILE, Project
from volmill.templates import TEMPLATES


def main(_: Namespace, project: Project) -> int:
    """Write the commented settings, and make the folder that they name."""
    target = project.folder / SETTINGS_FILE
    if target.exists():
        raise VolmillError(f"{target} exists already. Edit it, or remove it to start again.")
    target.write_bytes((TEMPLATES / SETTINGS_FILE).read_bytes())
    (project.folder / "prices").mkdir(exist_ok=True)
    print(printable(f"Wrote {target}. Put price files in prices/, then run `volmill run`."))
    return 0
