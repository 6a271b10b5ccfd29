"""volmill summary."""

from argparse import Namespace

from reports.text.fit_summary import format_summary
from schemas.errors import VolmillError, suggestion
from schemas.settings.project import Project
from warehouse.queries.fit_summaries import read_summaries
from warehouse.queries.results import Results


def main(args: Namespace, project: Project) -> int:
    """Print a symbol's newest fit under one model, or under each."""
    print(summary_text(project, args.symbol, args.model))
    return 0


def summary_text(project: Project, symbol: str, model: str | None) -> str:
    """The command's output."""
    with Results.open(project.data_path) as results:
        results.require_symbols([symbol])
        by_name = {summary.model.name: summary for summary in read_summaries(results, symbol)}
    if model is not None and model not in by_name:
        raise VolmillError(
            f'{symbol} has no results under a model "{model}".{suggestion(model, by_name)} '
            f"It has: {', '.join(by_name)}."
        )
    return "\n\n\n".join(format_summary(by_name[name]) for name in ([model] if model else by_name))
