"""volmill sql."""

from argparse import Namespace

from reports.text.query_output import MOST_TABLE_ROWS, print_frames
from schemas.settings.project import Project
from warehouse.queries.results import Results
from warehouse.queries.user_sql import stream_query


def main(args: Namespace, project: Project) -> int:
    """Print a query's result."""
    limit = MOST_TABLE_ROWS + 1 if args.format == "table" else None
    with Results.open(project.data_path) as results:
        print_frames(stream_query(results, args.query, limit), args.format)
    return 0
