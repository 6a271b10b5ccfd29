"""volmill demo."""

import shlex
import shutil
import sys
from argparse import Namespace
from datetime import date
from importlib.metadata import distribution
from pathlib import Path

from reports.text.demo import format_demo, next_steps
from reports.text.portfolios import format_portfolio
from schemas.errors import VolmillError
from schemas.settings.project import SETTINGS_FILE, Project
from tasks.report import build_report
from volmill.commands.report import show_progress
from volmill.launch import launch
from volmill.templates import TEMPLATES
from warehouse.queries.demo import GAINS, LATEST, MOST_VOLATILE_DAYS
from warehouse.queries.fit_summaries import read_symbol_fits
from warehouse.queries.portfolios import read_portfolios
from warehouse.queries.results import Results

_BACKFILL = {"start": date(2016, 1, 1), "end": date(2018, 12, 31)}


def main(args: Namespace, project: Project) -> int:
    """Make the demo project, run both flows on it, and show the results."""
    project = _set_up(project.folder)
    launch("nightly", project, args.verbose)
    launch("backfill", project, args.verbose, **_BACKFILL)
    with Results.open(project.data_path) as results:
        apple = read_symbol_fits(results, "AAPL", "textbook")
        dax = read_symbol_fits(results, "DAX", "garch")
        print(format_demo(apple, dax, results.query(LATEST), results.query(GAINS)))
        print(*map(format_portfolio, read_portfolios(results)), end="\n\n")
    print(build_report(project, show_progress))
    command = "volmill" if shutil.which("volmill") else str(Path(sys.argv[0]).absolute())
    print(next_steps(project.folder, shlex.quote(command), MOST_VOLATILE_DAYS))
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
