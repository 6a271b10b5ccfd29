"""The months in which a portfolio's rows may be out of date, so that a run compares no others.

A snapshot's files never change, so a month's forecasts are the same while their files are.
"""

from datetime import date, timedelta

import polars as pl

from schemas.tables.bookkeeping import Outdated
from schemas.tables.forecasts import Forecasts
from schemas.tables.portfolios import PortfolioForecasts
from volatility.hashing import hash_text
from volatility.portfolios.holdings import CARRIED_DAYS, in_force, priced_symbols
from warehouse.portfolios.inputs import Inputs, day_number
from warehouse.snapshots.manifest import ComparedPortfolio


def changed_spans(
    inputs: Inputs, positions: pl.DataFrame, settings: str, before: ComparedPortfolio
) -> tuple[list[tuple[date, date]], ComparedPortfolio]:
    """The dates to compare, in spans of at most a year, and the record to keep once they are."""
    parts = inputs.draft.manifest.parts
    files = [p for t in (Forecasts, Outdated) for p in parts.get(t.__table__, []) if p.dates]
    own = parts.get(PortfolioForecasts.__table__, [])
    ends = [day for part in (*files, *own) for day in part.dates or ()]
    if not ends:
        return [], ComparedPortfolio()
    books = positions.select("date", digest=positions.hash_rows()).group_by("date")
    digests = books.agg(pl.col("digest").bitwise_xor()).sort("date")
    months = pl.date_range(min(ends).replace(day=1), max(ends), "1mo", eager=True)
    rebased = _closes_digest(inputs, positions, before.through) != before.closes
    after = ComparedPortfolio(
        through=max(ends), closes=_closes_digest(inputs, positions, max(ends))
    )
    spans: dict[int, tuple[date, date]] = {}
    for first, last in zip(months, months.dt.month_end(), strict=True):
        since = first - timedelta(CARRIED_DAYS)
        names = sorted(part.name for part in files if part.may_hold(None, since, last))
        held = in_force(digests, day_number(first), day_number(last))["digest"].to_list()
        after.months[first] = int(hash_text(f"{settings} {names} {held}"))
        if rebased or after.months[first] != before.months.get(first):
            spans[first.year] = spans.get(first.year, (first,))[0], last
    return list(spans.values()), after


def _closes_digest(inputs: Inputs, positions: pl.DataFrame, through: date) -> int:
    """Re-basing changes the values of quantities, and no forecast."""
    symbols = priced_symbols(positions.filter(pl.col("date") <= through)).to_frame("symbol")
    if symbols.is_empty():
        return 0
    digests = inputs.store.digests(symbols.with_columns(through=through))
    return int(digests.select(pl.col("digest").bitwise_xor()).item())
