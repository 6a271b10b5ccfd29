"""volmill backtest."""

from argparse import Namespace

from reports.text.backtest_report import format_backtests
from reports.text.backtests import WANTED_FORECASTS
from schemas.settings.project import Project
from warehouse.queries.backtests import read_backtests
from warehouse.queries.results import Results


def main(args: Namespace, project: Project) -> int:
    """Print the tests of the named symbols, or of all of them pooled."""
    with Results.open(project.data_path) as results:
        found = read_backtests(results, project.settings.models, args.symbols, WANTED_FORECASTS)
    print(format_backtests(found, pooled=not args.symbols, folder=args.dir))
    return 0
