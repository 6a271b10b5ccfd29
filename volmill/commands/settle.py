"""`volmill accept` and `volmill exclude`."""

from argparse import Namespace

from reports.text.decisions import confirmation, refusal
from schemas.decisions import Decision
from schemas.errors import VolmillError
from schemas.settings.project import Project
from sources.side_files.decisions import record_decision
from warehouse.queries.alerts import has_price, read_alerts
from warehouse.queries.results import Results


def main(args: Namespace, project: Project) -> int:
    """Record a decision on one symbol and date."""
    symbol, day, action = args.symbol, args.date, args.command
    with Results.open(project.data_path) as results:
        results.require_symbols([symbol])
        alerts, priced = read_alerts(results, symbol), has_price(results, symbol, day)
    if reason := refusal(symbol, day, action, alerts, priced):
        raise VolmillError(reason)
    record_decision(project.decisions_path, Decision(symbol=symbol, date=day, decision=action))
    print(confirmation(symbol, day, action, alerts, project.decisions_path))
    return 0
