"""volmill backfill."""

from argparse import Namespace

from schemas.settings.project import Project
from volmill.launch import absolute_paths, launch


def main(args: Namespace, project: Project) -> int:
    """Run the backfill flow."""
    given = {
        name: getattr(args, name)
        for name in ("start", "end", "symbols", "models", "recompute", "published")
    }
    launch("backfill", project, args.verbose, paths=absolute_paths(args.paths), **given)
    return 0
