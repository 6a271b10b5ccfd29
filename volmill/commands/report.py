"""volmill report."""

from argparse import Namespace

from schemas.settings.project import Project
from tasks.report import build_report


def main(args: Namespace, project: Project) -> int:
    """Write the report, and print where it is."""
    print(build_report(project, args.symbols, args.out))
    return 0
