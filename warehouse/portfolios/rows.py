"""Newly computed dates of a portfolio meet the published ones."""

from functools import partial

import polars as pl

from schemas.tables.portfolios import PORTFOLIO_ROW, PortfolioContributions, PortfolioForecasts
from warehouse.snapshots.update import Update, unchanged


def restate(update: Update, rows: pl.DataFrame, contributions: pl.DataFrame) -> None:
    """Put these dates in. One whose figures stand keeps its run, and takes the new fingerprint."""
    draft, key = update.draft, list(PORTFOLIO_ROW)
    old = draft.lookup(PortfolioForecasts, rows.select(key))
    old_parts = draft.lookup(PortfolioContributions, old.select(key))
    same_parts = unchanged(contributions, old_parts, PortfolioContributions.__key__)
    differing = contributions.join(same_parts, on=[*key, "symbol"], how="anti")
    same = unchanged(rows, old, PORTFOLIO_ROW).join(differing, on=key, how="anti")
    stamps = rows.select(*key, "fingerprint")
    restamped = same.join(stamps, on=stamps.columns, how="anti").update(stamps, on=key)
    draft.delete(PortfolioForecasts, restamped.select(key))
    withdraw(update, rows.join(same, on=key, how="anti").select(key))
    new = [
        each.join(same, on=key, how="anti", maintain_order="left") for each in (rows, contributions)
    ]
    draft.append(PortfolioForecasts, pl.concat([restamped, new[0]]).sort(key))
    draft.append(PortfolioContributions, new[1])
    draft.flush()


def withdraw(update: Update, keys: pl.DataFrame) -> None:
    """Move the rows that match `keys` to the audit tables."""
    for table in PortfolioForecasts, PortfolioContributions:
        update.draft.delete(table, keys, partial(update.supersede, table))
    update.draft.flush()
