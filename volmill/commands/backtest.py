"""volmill backtest."""

from argparse import Namespace
from datetime import date

from reports.text.backtest_report import format_backtests
from reports.text.backtests import WANTED_FORECASTS
from schemas.errors import VolmillError
from schemas.settings.project import Project
from warehouse.queries.backtests import Period, read_backtests, read_comparisons
from warehouse.queries.results import Results


def main(args: Namespace, project: Project) -> int:
    """Print the tests of the named symbols, or of all of them pooled, and compare the models."""
    period = Period(args.start or date.min, args.end or date.max)
    if period.start > period.end:
        raise VolmillError(f"--start {period.start} is after --end {period.end}.")
    with Results.open(project.data_path) as results:
        models = project.settings.models
        found = read_backtests(results, models, args.symbols, period, WANTED_FORECASTS)
        comparisons = read_comparisons(results, found.pairs, period, each=bool(args.symbols))
    print(format_backtests(found, comparisons, not args.symbols, period != Period(), args.dir))
    return 0
