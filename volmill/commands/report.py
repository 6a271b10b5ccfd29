"""volmill report."""

import sys
from argparse import Namespace

from schemas.settings.project import Project
from tasks.report import build_report


def main(args: Namespace, project: Project) -> int:
    """Write the report, and print where it is."""
    print(build_report(project, show_progress, args.symbols, args.out))
    return 0


def show_progress(message: str) -> None:
    """On standard error, as the flows do."""
    print(message, file=sys.stderr)
