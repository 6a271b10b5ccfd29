"""A backfill, in words."""

from collections.abc import Iterator

import polars as pl

from reports.text.formatting import counted, some_of
from schemas.backfill import BackfillOutcome, BackfillRequest

_MOST_NAMED = 20


def describe_request(request: BackfillRequest) -> str:
    """What was asked."""
    symbols = some_of(request.symbols, _MOST_NAMED) or "all symbols"
    models = ", ".join(model.name for model in request.models)
    dates = "Every date with a forecast" if request.published else "Every date"
    again = ", also where it is up to date" if request.recompute else ""
    return f"{dates} from {request.start} to {request.end}, for {symbols}, under {models}{again}."


def describe_skips(outcome: BackfillOutcome) -> Iterator[str]:
    """The symbols that have no forecast in the range, and why."""
    request, unpriced = outcome.request, outcome.prices.filter(in_range=0)
    if unpriced.height:
        spans = [f"{name} (priced {a} to {b})" for name, a, b, _ in unpriced.iter_rows()]
        yield f"No price in the range for {_named(spans)}."
    priced = set(outcome.prices.filter(pl.col("in_range") > 0)["symbol"])
    for model in request.models:
        covered = priced if model.symbols is None else priced.intersection(model.symbols)
        if request.symbols and (others := sorted(priced - covered)):
            yield f"The model {model.name} is not set up for {_named(others)}."
        if empty := sorted(covered.difference(outcome.series.filter(model=model.name)["symbol"])):
            why = (
                "none was published before" if request.published else "too few prices, or an error"
            )
            yield f"No forecast under {model.name} ({why}) for {_named(empty)}."


def _named(symbols: list[str]) -> str:
    return f"{counted(len(symbols), 'symbol')}: {some_of(symbols, _MOST_NAMED)}"
