"""volmill run."""

from argparse import Namespace

from schemas.settings.project import Project
from volmill.launch import absolute_paths, launch


def main(args: Namespace, project: Project) -> int:
    """Run the nightly flow."""
    as_of = project.today() if args.as_of == "today" else args.as_of
    launch(
        "nightly",
        project,
        args.verbose,
        args.quiet,
        as_of=as_of,
        reread=args.reread,
        paths=absolute_paths(args.paths),
    )
    return 0
