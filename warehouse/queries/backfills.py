"""The queries behind a backfill's summary."""

import polars as pl

from schemas.backfill import BackfillOutcome, BackfillRequest
from warehouse.queries.results import Results

_PRICES = """
    SELECT symbol, min(date) AS first, max(date) AS last,
           count(*) FILTER (date BETWEEN ? AND ?) AS in_range
    FROM prices GROUP BY symbol ORDER BY symbol
"""
_SERIES = """
    SELECT symbol, model, min(as_of) AS first, max(as_of) AS last, count(*) AS forecasts,
           count(*) FILTER (run_id = ?) AS wrote, count(*) FILTER (status <> 'ok') AS not_ok
    FROM forecasts WHERE as_of BETWEEN ? AND ? GROUP BY symbol, model
"""


def read_backfill(results: Results, request: BackfillRequest, run_id: str) -> BackfillOutcome:
    """What the snapshot holds of the request."""
    dates = [request.start, request.end]
    asked = pl.col("symbol").is_in(request.symbols) if request.symbols else pl.lit(True)
    return BackfillOutcome(
        request,
        prices=results.query(_PRICES, dates).filter(asked),
        series=results.query(_SERIES, [run_id, *dates]).filter(asked),
    )
