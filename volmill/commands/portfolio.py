"""volmill portfolio."""

from argparse import Namespace

from reports.text.portfolios import format_portfolio
from schemas.errors import VolmillError, suggestion
from schemas.settings.project import Project
from warehouse.queries.portfolios import read_portfolios
from warehouse.queries.results import Results


def main(args: Namespace, project: Project) -> int:
    """Print the risk of one portfolio, or of each."""
    with Results.open(project.data_path) as results:
        found = {each.latest["portfolio"]: each for each in read_portfolios(results)}
    if not found:
        raise VolmillError(
            "No portfolio has been run. Name a file of date, symbol and value in volmill.toml, as "
            'in\n\n[[portfolios]]\npositions = "book.csv"\n\nThen `volmill run` works out its risk.'
        )
    if args.name is not None and args.name not in found:
        raise VolmillError(
            f'No portfolio "{args.name}" has been run.{suggestion(args.name, found)} '
            f"The portfolios are: {', '.join(found)}."
        )
    print("\n\n\n".join(format_portfolio(found[n]) for n in found if args.name in (None, n)))
    return 0
