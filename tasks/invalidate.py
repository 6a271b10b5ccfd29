"""Find out which published forecasts no longer follow from their inputs."""

from dataclasses import replace

import polars as pl
from prefect import task
from prefect.cache_policies import NO_CACHE

from schemas.decisions import Amendments
from schemas.settings.project import Project
from sources.side_files.corporate_actions import read_corporate_actions
from sources.side_files.decisions import read_decisions
from tasks.progress import say
from volatility.screening import Context
from volatility.sessions import check_calendar, knows_holidays
from warehouse.invalidation import invalidate, with_stored_facts
from warehouse.snapshots.coverage import rename_coverage
from warehouse.writer import Warehouse


def read_context(project: Project, amendments: Amendments) -> Context:
    """The user's decisions and corporate actions, under their symbols' newest names."""
    for source in project.settings.sources:
        if source.calendar is not None:
            check_calendar(source.calendar)
            if not knows_holidays(source.calendar, project.today()):
                say(
                    f"The holidays of {source.calendar} are not recorded this far, so every "
                    "weekday counts as a session. Upgrade exchange-calendars."
                )

    def renamed(facts: pl.DataFrame) -> pl.DataFrame:
        # Where both names have a line for one date, the new name's counts.
        ordered = facts.sort(pl.col("symbol").is_in(list(amendments.renames)), maintain_order=True)
        named = ordered.with_columns(pl.col("symbol").replace(amendments.newest_names))
        return named.unique(["symbol", "date"], keep="first").sort("symbol", "date")

    context = Context(renamed(read_decisions(project.decisions_path)))
    if project.settings.corporate_actions is None:
        return context
    actions = read_corporate_actions(project.folder / project.settings.corporate_actions)
    return replace(context, corporate_actions=renamed(actions))


@task(cache_policy=NO_CACHE)
def find_outdated(
    warehouse: Warehouse, context: Context, amendments: Amendments, restate: bool
) -> Context:
    """Compare the forecasts with their inputs, and return all the context that those include."""
    warehouse.store.amend(amendments, warehouse.update.run.run_id)
    rename_coverage(warehouse.draft, amendments.newest_names)
    context = with_stored_facts(context, warehouse.store)
    invalidate(warehouse.store, warehouse.update, context, restate)
    return context
