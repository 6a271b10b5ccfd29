"""volmill undo."""

from argparse import Namespace

from schemas.settings.project import Project
from volmill.launch import launch


def main(args: Namespace, project: Project) -> int:
    """Take back the newest run that changed anything."""
    launch("undo", project, args.verbose)
    return 0
