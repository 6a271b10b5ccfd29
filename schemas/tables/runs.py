"""The record of runs."""

from typing import Annotated

import polars as pl

from schemas.tables.base import Table, column, number

Instant = Annotated[pl.Datetime, "us", "UTC"]


class Runs(Table):
    """One flow run. A run that changed nothing appears with the next snapshot."""

    __table__ = "runs"
    __key__ = ("run_id",)

    run_id: pl.String = column("Prefect's id of the flow run; a retry adds its number.")
    flow: pl.String = column("`nightly`, `backfill`, or the command, such as `undo` or `retire`.")
    status: pl.String = column(
        "`cancelled`: by a signal or the UI. `partial`: a backfill under way, or killed.",
        isin=["completed", "failed", "cancelled", "partial"],
    )
    message: pl.String = column("Why the run failed.", nullable=True)
    started_at: Instant = column("When it started.")
    finished_at: Instant = column("When it last published, or ended.")
    start_date: pl.Date = column("A backfill's first date.", nullable=True)
    as_of: pl.Date = column("A nightly run's date, or a backfill's last.", nullable=True)
    files_read: pl.Int64 = column("Files that were new or changed.")
    prices_added: pl.Int64 = column("Prices stored for the first time.")
    prices_revised: pl.Int64 = column("Stored prices that were corrected.")
    rows_rejected: pl.Int64 = column("Rows sent to `rejected_prices`.")
    n_fits: pl.Int64 = column("Rows added to `fits` or replaced.")
    n_forecasts: pl.Int64 = column("Rows added to `forecasts` or replaced.")
    n_superseded: pl.Int64 = column("Rows moved to `superseded_forecasts`.")
    batches_left: pl.Int64 = column(
        "Planned batches that failed or were not reached.", nullable=True
    )
    ingest_seconds: pl.Float64 = number("Time spent reading and storing prices.", low=0)
    fit_seconds: pl.Float64 = number("Time spent on the batches.", low=0)
    publish_seconds: pl.Float64 = number("Time spent on backtests and the snapshot.", low=0)
    settings: pl.String = column("The settings in force, as JSON.")
    versions: pl.String = column("The versions of volmill and its main libraries, as JSON.")
