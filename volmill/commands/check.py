"""volmill check."""

import sys
from argparse import Namespace

from reports.text.formatting import printable_lines
from schemas.errors import DamageError, VolmillError
from schemas.settings.project import Project
from volmill.launch import launch
from warehouse.damage import find_damage
from warehouse.lock import WAITING, write_lock


def main(args: Namespace, project: Project) -> int:
    """Verify every stored file; the exit status is 1 if one is damaged."""
    if not project.data_path.is_dir():
        raise VolmillError(f"{project.folder} has no data yet. Name another project with --dir.")
    if args.repair:
        launch("repair", project, args.verbose)
        return 0
    with write_lock(project.data_path, lambda: print(WAITING, file=sys.stderr)):
        faults = find_damage(project.data_path)
    print(printable_lines(str(DamageError(faults))) if faults else "Every stored file is whole.")
    return 1 if faults else 0
