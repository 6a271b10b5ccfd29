"""Build the HTML report. Free of Prefect, since a night may fail before that starts."""

from collections.abc import Callable, Sequence
from contextlib import closing
from datetime import date, datetime
from itertools import chain
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl

from reports.site.attention import RECENT
from reports.site.build import write_site
from reports.site.output_files import FRONT_PAGE
from reports.site.symbol_results import split_batch
from reports.text.formatting import counted, printable
from reports.text.problems import find_problems, problems_today
from reports.universe import cross_sections, with_source_names
from schemas.errors import VolmillError
from schemas.report import Overview
from schemas.settings.project import Project
from sources.read_ahead import read_ahead
from tasks.decisions import with_decisions
from warehouse.queries import report as queries
from warehouse.queries.portfolios import read_portfolios
from warehouse.queries.results import Results
from warehouse.queries.status import read_status


def build_report(
    project: Project,
    progress: Callable[[str], None],
    symbols: Sequence[str] = (),
    out: str | None = None,
) -> str:
    """Write the report from one snapshot, for the named symbols or all, and say where it is."""
    usual = project.folder / Path(project.settings.report or "report").expanduser()
    folder = (Path(out).expanduser() if out else usual).resolve()
    if folder.is_relative_to(project.data_path.resolve()):
        raise VolmillError(f"{folder} is inside the warehouse. Name another folder.")
    with Results.open(project.data_path, private=True) as results:
        results.require_symbols(symbols)
        overview = _read_overview(results, project)
        universe = overview.universe
        chosen = sorted(set(symbols or universe.latest["symbol"]))
        batches = queries.read_symbol_batches(results, universe, chosen)
        with closing(read_ahead(split_batch(each, universe.models) for each in batches)) as split:
            write_site(folder, overview, chosen, chain.from_iterable(split), progress)
    paged = f"{len(chosen):,} of {counted(overview.state.symbols, 'symbol')}"
    return f"The report, with new pages for {paged}, is at\n  {printable(str(folder / FRONT_PAGE))}"


def _read_overview(results: Results, project: Project) -> Overview:
    state = with_decisions(read_status(results, project.data_path), project)
    universe = queries.read_universe(results, project.settings.models)
    universe = with_source_names(queries.with_details(results, universe), project)
    # The past includes the symbols that have stopped since.
    drawn = pl.concat([universe.latest.clear(), *cross_sections(universe)])
    series = universe.latest.join(drawn, on=["source", "model"], how="semi")
    return Overview(
        name=project.folder.name,
        built_at=datetime.now(ZoneInfo(project.settings.timezone)),
        snapshot=results.snapshot.name,
        state=state,
        problems=find_problems(state) if state.is_historical else problems_today(state, project),
        universe=universe,
        traffic_lights=queries.read_traffic_lights(results),
        recent_alerts=queries.read_recent_alerts(results, (state.as_of or date.max) - RECENT),
        history=queries.read_history(results, series),
        portfolios=[
            queries.with_outcomes(results, risk, project.settings.portfolios)
            for risk in read_portfolios(results)
        ],
    )
