"""`volmill accept` and `volmill exclude`."""

from argparse import Namespace

import polars as pl

from reports.text.formatting import printable, printable_lines, some_of
from schemas.errors import VolmillError
from schemas.settings.project import Project
from sources.side_files.decisions import record_decision
from warehouse.queries.results import Results

_MEANINGS = {"accept": "the move is real", "exclude": "the move is no return"}


def main(args: Namespace, project: Project) -> int:
    """Record a decision on one symbol and date."""
    symbol, day = args.symbol, args.date
    with Results.open(project.data_path) as results:
        results.require_symbols([symbol])
        alerts = results.query(
            "SELECT date, kind, settled, evidence FROM price_alerts WHERE symbol = ? ORDER BY date",
            [symbol],
        )
        priced = results.query("SELECT 1 FROM prices WHERE symbol = ? AND date = ?", [symbol, day])

    alert = alerts.filter(pl.col("date") == day)
    if alert.is_empty() and priced.is_empty():
        open_dates = alerts.filter(~pl.col("settled"))["date"].cast(pl.String).reverse().to_list()
        choices = f"Its open alerts are on {some_of(open_dates)}." if open_dates else ""
        raise VolmillError(
            f"{symbol} has no alert and no price on {day}. {choices or 'It has no open alerts.'}"
        )
    if len(alert) and alert["kind"][0] in ("frozen", "filled"):
        raise VolmillError(
            f"{symbol}'s price did not move on {day}, so there is no move to {args.command}. "
            "If the prices are wrong, run again with the right ones."
        )

    record_decision(project.decisions_path, symbol, day, args.command)
    print(printable(f"{symbol} {day}: {_MEANINGS[args.command]}."))
    if len(alert):
        print(printable(f"The alert read: {alert['evidence'][0]}"))
    print(
        printable_lines(
            f"Recorded in {project.decisions_path}; keep that file under version control.\n"
            "The next `volmill run` applies it, and so does any later backfill."
        )
    )
    return 0
