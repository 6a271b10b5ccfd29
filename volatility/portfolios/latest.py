"""A portfolio's newest row, as of tonight."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from schemas.tables.portfolios import PortfolioLatest


def latest_row(
    name: str, model: str, history: pl.DataFrame, tonight: date, allowed: int, fault: str | None
) -> pl.DataFrame:
    """The row of `portfolio_latest`. A `fault` is why the history may be out of date."""
    rows = pl.concat([PortfolioLatest.no_rows(), history.sort("as_of")], how="diagonal")
    if rows.is_empty():
        blank = {"portfolio": name, "model": model, "status": "unavailable"}
        return pl.DataFrame([blank | {"reason": fault or "not_run"}], rows.schema)
    follows = pl.col("previous_date") == pl.col("as_of").shift()
    change = pl.when(follows).then(pl.col("value_at_risk_99").diff())
    newest = rows.with_columns(
        value_at_risk_change=change, change_from_market=change - pl.col("change_from_trades")
    ).tail(1)
    missed = np.busday_count(newest["as_of"].item() + timedelta(1), tonight + timedelta(1))
    reason = fault or ("no_new_price" if missed > allowed else None)
    if reason is None or newest["status"].item() == "unavailable":
        return newest
    return newest.with_columns(status=pl.lit("stale"), reason=pl.lit(reason))
