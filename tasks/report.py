"""Build the HTML report. Free of Prefect, since a night may fail before that starts."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from reports.site.build import write_site
from reports.site.front_page import Overview, notable_symbols
from reports.text.formatting import counted, printable
from reports.text.problems import problems_today
from reports.universe import broadest_model
from schemas.errors import VolmillError
from schemas.settings.project import Project
from warehouse.queries.portfolios import read_portfolios
from warehouse.queries.report import (
    read_history,
    read_symbol_reports,
    read_table_figures,
    read_universe,
)
from warehouse.queries.results import Results
from warehouse.queries.status import read_status


def build_report(project: Project, symbols: Sequence[str] = (), out: str | None = None) -> str:
    """Write the report from one snapshot, and say where it is."""
    usual = project.folder / Path(project.settings.report or "report").expanduser()
    folder = (Path(out).expanduser() if out else usual).resolve()
    if folder.is_relative_to(project.data_path.resolve()):
        raise VolmillError(f"{folder} is inside the warehouse. Name another folder with --out.")
    with Results.open(project.data_path, private=True) as results:
        results.require_symbols(symbols)
        state = read_status(results, project.data_path)
        universe = read_universe(results, project.settings.models)
        overview = Overview(
            name=project.folder.name,
            built_at=datetime.now(ZoneInfo(project.settings.timezone)),
            state=state,
            problems=problems_today(state, project),
            universe=universe,
            table_figures=read_table_figures(results),
            history=read_history(results, broadest_model(universe)),
            portfolios=read_portfolios(results),
        )
        chosen = sorted(set(symbols)) or notable_symbols(overview)
        front = write_site(folder, overview, chosen, read_symbol_reports(results, universe, chosen))
    paged = f"{len(chosen):,} of {counted(state.symbols, 'symbol')}"
    return f"The report, with pages for {paged}, is at\n  {printable(str(front))}"
