"""Bring the portfolios up to date with the draft's forecasts and the files of positions."""

from datetime import date

import polars as pl
from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE

from schemas.decisions import Amendments
from schemas.errors import RunFailedError, VolmillError
from schemas.settings.portfolio import Portfolio
from schemas.settings.project import Project
from schemas.tables.backtests import RevisedReturns
from schemas.tables.base import Table, Tables
from schemas.tables.portfolios import (
    PortfolioBacktests,
    PortfolioForecasts,
    PortfolioLatest,
    PortfolioStresses,
)
from sources.side_files.positions import read_positions
from tasks.failures import combined
from volatility.portfolios.backtests import backtest_portfolio
from volatility.portfolios.latest import latest_row
from volatility.screening import Context
from warehouse.portfolios.inputs import Inputs
from warehouse.portfolios.rows import withdraw
from warehouse.portfolios.update import PortfolioUpdate
from warehouse.snapshots.definitions import defined_models
from warehouse.writer import Warehouse

_DERIVED: list[type[Table]] = [PortfolioLatest, PortfolioStresses, PortfolioBacktests]


@task(cache_policy=NO_CACHE)
def update_portfolios(
    project: Project, warehouse: Warehouse, context: Context, amendments: Amendments
) -> None:
    """A portfolio that cannot be read or computed keeps its rows, and fails the task at its end."""
    draft, settings, errors = warehouse.draft, project.settings, []
    listed = draft.read(PortfolioLatest).select("portfolio")
    if not settings.portfolios and listed.is_empty():
        return
    dropped = listed.filter(~pl.col("portfolio").is_in([each.name for each in settings.portfolios]))
    if dropped.height:
        withdraw(warehouse.update, dropped)
        for name in dropped["portfolio"]:
            draft.manifest.compared_portfolios.pop(name, None)
    derived = {table: [table.no_rows()] for table in _DERIVED}
    for portfolio in settings.portfolios:
        tables: Tables = {t: draft.read(t).filter(portfolio=portfolio.name) for t in _DERIVED}
        others = [each.name for each in settings.portfolios if each.name != portfolio.name]
        not_run = f'The portfolio "{portfolio.name}" was not run.'
        fault: str | None = "bad_positions"
        try:
            book = read_positions(portfolio, project.folder, amendments.newest_names, others)
            fault = "failed"
            inputs = Inputs(draft, warehouse.store, context, defined_models(draft)[portfolio.model])
            allowed = settings.max_sessions_behind
            work = PortfolioUpdate(warehouse.update, inputs, portfolio, *book, allowed)
            tables |= _update(work, warehouse, tables[PortfolioStresses])
            fault = None
        except OSError:
            raise  # the disk is at fault, so nothing should be committed
        except VolmillError as error:
            errors.append(VolmillError(f"{not_run} {error}"))
        except (Exception, pl.exceptions.PanicException) as error:
            get_run_logger().exception(not_run)
            errors.append(RunFailedError(f"{not_run} {type(error).__name__}: {error}"))
        draft.flush()
        history, tonight = _history(warehouse, portfolio), draft.manifest.tonight or date.min
        tables[PortfolioLatest] = latest_row(
            portfolio.name, portfolio.model, history, tonight, settings.max_sessions_behind, fault
        )
        for table, rows in tables.items():
            derived[table].append(rows)
    for table, pieces in derived.items():
        draft.replace(table, pl.concat(pieces))
    if errors:
        raise combined(errors)


def _update(work: PortfolioUpdate, warehouse: Warehouse, stresses: pl.DataFrame) -> Tables:
    """Bring one portfolio's dates into line, and give its stresses and backtests."""
    work.update_dates()
    history, revised = _history(warehouse, work.portfolio), warehouse.draft.read(RevisedReturns)
    return {
        PortfolioStresses: work.stresses(history.tail(1), stresses),
        PortfolioBacktests: backtest_portfolio(history, work.positions, revised),
    }


def _history(warehouse: Warehouse, portfolio: Portfolio) -> pl.DataFrame:
    rows = warehouse.draft.scan(PortfolioForecasts).filter(portfolio=portfolio.name)
    return rows.sort("as_of").collect()
