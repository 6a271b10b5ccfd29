"""`volmill remove`, `volmill rename` and `volmill delist`."""

from argparse import Namespace

from flows.parameters import check_range
from schemas.decisions import Decision
from schemas.settings.project import Project
from volmill.launch import launch


def main(args: Namespace, project: Project) -> int:
    """Record the decision, and apply it."""
    if args.start and args.end:
        check_range(args.start, args.end)
    decision = Decision(
        symbol=args.symbol,
        date=args.start,
        decision=args.command,
        end=args.end,
        new_symbol=args.new,
    )
    launch("amend", project, args.verbose, decision=decision)
    return 0
