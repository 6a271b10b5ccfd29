"""volmill retire."""

from argparse import Namespace

from schemas.settings.project import Project
from volmill.launch import launch


def main(args: Namespace, project: Project) -> int:
    """Withdraw a model's results."""
    launch("retire", project, args.verbose, model=args.model)
    return 0
