"""volmill summary."""

from argparse import Namespace

from reports.text.fit_summary import format_summaries
from schemas.settings.project import Project
from warehouse.queries.fit_summaries import read_symbol_fits
from warehouse.queries.results import Results


def main(args: Namespace, project: Project) -> int:
    """Print a symbol's newest fit under one model, or under each."""
    with Results.open(project.data_path) as results:
        print(format_summaries(read_symbol_fits(results, args.symbol, args.model)))
    return 0
