"""volmill demo."""

import shlex
import shutil
import sys
from argparse import Namespace
from datetime import date
from importlib.metadata import distribution
from pathlib import Path

from reports.text.formatting import format_table, printable_lines
from schemas.errors import VolmillError
from schemas.settings.project import SETTINGS_FILE, Project
from volmill.commands.init import TEMPLATES
from volmill.commands.report import build_report
from volmill.commands.summary import summary_text
from volmill.launch import launch
from warehouse.queries.results import Results

_BACKFILL = {"start": date(2016, 1, 1), "end": date(2018, 12, 31)}
_LATEST = """
    SELECT symbol, model, as_of, round(volatility, 3) AS volatility,
           round(annualized_volatility, 1) AS annualized,
           round(value_at_risk_99, 2) AS var_99, status
    FROM latest WHERE model <> 'textbook' ORDER BY symbol, model
"""
_WILDEST = (
    "SELECT as_of, volatility FROM forecasts WHERE symbol = 'FB' AND model = 'garch' "
    "ORDER BY 2 DESC LIMIT 5"
)


def main(args: Namespace, project: Project) -> int:
    """Make the demo project, run both flows on it, and show the results."""
    project = _set_up(project.folder)
    launch("nightly", project, args.verbose)
    launch("backfill", project, args.verbose, **_BACKFILL)
    print("\nR's fGarch prints the same AAPL estimates, criteria and tests, digit for digit.\n")
    print(summary_text(project, "AAPL", "textbook"))
    print("\n\nR's rugarch gives the same DAX estimates, to within 0.0001.\n")
    print(summary_text(project, "DAX", "garch"))
    with Results.open(project.data_path) as results:
        print("\n\nThe next session, in percent. The DAX series ends in 1998, so it is stale.\n")
        print(format_table(results.query(_LATEST)))
    print(f"\n{build_report(project)}")
    print(printable_lines(_next_steps(project.folder)))
    return 0


def _set_up(folder: Path) -> Project:
    template, settings = TEMPLATES / "demo", folder / SETTINGS_FILE
    ours = settings.exists() and settings.read_bytes() == (template / SETTINGS_FILE).read_bytes()
    if not ours and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise VolmillError(f"{folder} is not empty. Name a new folder: `volmill demo DIR`.")
    if not ours:
        shutil.copytree(template, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
        for index in ("sp500", "nasdaq"):
            shipped = distribution("arch").locate_file(f"arch/data/{index}/{index}.csv.gz")
            shutil.copyfile(str(shipped), folder / "prices" / f"{index.upper()}.csv.gz")
    return Project.load(folder)


def _next_steps(folder: Path) -> str:
    command = (
        "volmill" if shutil.which("volmill") else shlex.quote(str(Path(sys.argv[0]).absolute()))
    )
    return f"""
Try next:
  cd {shlex.quote(str(folder))}
  {command} sql "{_WILDEST}"
  {command} backtest
  {command} serve"""
