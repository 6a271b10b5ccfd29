"""volmill report."""

from argparse import Namespace
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from reports.site.build import write_site
from reports.site.front_page import Overview, notable_symbols
from reports.text.formatting import counted, printable
from reports.universe import broadest_model
from schemas.errors import VolmillError
from schemas.settings.project import Project
from volmill.commands.status import all_concerns
from warehouse.queries.health import read_health
from warehouse.queries.report import read_dossiers, read_history, read_standing, read_universe
from warehouse.queries.results import Results


def main(args: Namespace, project: Project) -> int:
    """Write the report, and print where it is."""
    print(build_report(project, args.symbols, args.out))
    return 0


def build_report(project: Project, symbols: Sequence[str] = (), out: str | None = None) -> str:
    """Write the report from one snapshot, and say where it is."""
    folder = (Path(out).expanduser() if out else project.folder / "report").resolve()
    if folder.is_relative_to(project.data_path.resolve()):
        raise VolmillError(f"{folder} is inside the warehouse. Name another folder with --out.")
    with Results.open(project.data_path, private=True) as results:
        results.require_symbols(symbols)
        health = read_health(results, project.data_path)
        universe = read_universe(results, project.settings.models)
        overview = Overview(
            name=project.folder.name,
            built_at=datetime.now(ZoneInfo(project.settings.timezone)),
            health=health,
            concerns=all_concerns(project, results, health),
            universe=universe,
            standing=read_standing(results),
            history=read_history(results, broadest_model(universe)),
        )
        chosen = sorted(set(symbols)) or notable_symbols(overview)
        front = write_site(folder, overview, chosen, read_dossiers(results, universe, chosen))
    paged = f"{len(chosen):,} of {counted(health.symbols, 'symbol')}"
    return f"The report, with pages for {paged}, is at\n  {printable(str(front))}"
