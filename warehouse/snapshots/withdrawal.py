"""Taking published rows out of their tables."""

from functools import partial

import polars as pl

from schemas.run import Run
from schemas.tables.base import ROW, SERIES, Table
from schemas.tables.catalog import results, table_named
from schemas.tables.forecasts import Forecasts
from schemas.tables.heads import Heads
from warehouse.snapshots.draft import Draft


def withdraw(draft: Draft, table: type[Table], keys: pl.DataFrame, run: Run) -> None:
    """Remove the rows that match `keys`, with their details."""
    for each in (table, *results(parent=table)):
        keep = partial(_supersede, draft, each, run) if each.__storage__.superseded else None
        draft.delete(each, keys, keep)


def withdraw_dates(draft: Draft, keys: pl.DataFrame, run: Run) -> None:
    """Remove some dates of some series, and what sums those series up. A run makes that anew."""
    if keys.is_empty():
        return
    heads = draft.read(Heads).join(keys, on=ROW, how="semi")
    for table in results(parent=None):
        own = heads if table is Heads else keys
        withdraw(draft, table, own.select(table.__storage__.unit).unique(), run)


def withdraw_model(draft: Draft, model: str, run: Run) -> None:
    """Remove all of a model's rows, so that its name is free."""
    for table in results(parent=None):
        series = draft.scan(table).filter(model=model).select(SERIES).unique()
        withdraw(draft, table, series.collect(), run)
    del draft.manifest.models[model]


def _supersede(draft: Draft, table: type[Table], run: Run, rows: pl.DataFrame) -> None:
    superseded = rows.with_columns(superseded_by=pl.lit(run.run_id))
    draft.append(table_named(f"superseded_{table.__table__}"), superseded)
    run.n_superseded += rows.height * (table is Forecasts)
