"""Which dates of which symbols a run computes, cut into batches of like cost."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

import polars as pl

from schemas.settings.model import Model
from volatility.models import runs_on_numba

# Costs are in fits of the default model. A batch is a second or two of one core's time.
BATCH_COST = 16_000
BATCH_PRICES = 2_000_000
_SESSIONS_PER_DAY = 5 / 7
_SESSIONS_PER_REFIT = {"daily": 1, "weekly": 5, "monthly": 21}

_SPANS = pl.Schema({"symbol": pl.String, "first": pl.Date, "last": pl.Date})
_Span = tuple[str, date, date]


@dataclass(frozen=True)
class Batch:
    """One model's spans of dates: `symbol`, `first`, `last`."""

    model: Model
    spans: pl.DataFrame


def covered(model: Model, symbols: pl.DataFrame) -> pl.DataFrame:
    """The rows of the symbols that a model is for."""
    if model.symbols is None:
        return symbols
    return symbols.filter(pl.col("symbol").is_in(model.symbols))


def nightly_spans(symbols: pl.DataFrame, heads: pl.DataFrame) -> pl.DataFrame:
    """Every session since each symbol's newest row, and that row again if it is outdated.

    `symbols` has each one's `last_date` up to the run's date. A symbol with no row yet, or whose
    rows are already past that date, gets that one session.
    """
    state = symbols.drop_nulls("last_date").join(heads, on="symbol", how="left")
    head, last = pl.col("as_of"), pl.col("last_date")
    first = pl.when(head < last).then(head + pl.duration(days=1)).otherwise(last)
    due = state.filter(head.ne_missing(last)).select("symbol", first=first, last=last)
    again = state.filter("outdated", head >= last).select("symbol", first=head, last=head)
    return pl.concat([due, again])


def backfill_spans(symbols: pl.DataFrame, start: date) -> pl.DataFrame:
    """Each symbol's sessions from `start` to its `last_date`."""
    first = pl.max_horizontal("first_date", pl.lit(start))
    return symbols.filter(pl.col("last_date") >= start).select(
        "symbol", first=first, last="last_date"
    )


def cut(model: Model, spans: pl.DataFrame, symbols: pl.DataFrame) -> list[Batch]:
    """Batches in order of year, then symbol, each bounded in time and memory."""
    fit_cost = _fit_cost(model)
    day_cost = _SESSIONS_PER_DAY * (0.1 + fit_cost / _SESSIONS_PER_REFIT[model.refit])
    longest = timedelta(days=max(1, int(BATCH_COST / day_cost)))
    pieces = [piece for span in spans.iter_rows() for piece in _split(span, longest)]
    pieces.sort(key=lambda span: (span[1].year, span[0], span[1]))
    history = dict(symbols.select("symbol", "n_prices").iter_rows())
    groups: list[list[_Span]] = []
    cost, prices, members = 0.0, 0, set[str]()
    for symbol, first, last in pieces:
        own_cost = 2 * fit_cost + day_cost * (last - first).days
        own_prices = 0 if symbol in members else history[symbol]
        if not groups or cost + own_cost > BATCH_COST or prices + own_prices > BATCH_PRICES:
            groups.append([])
            cost, prices, members, own_prices = 0, 0, set(), history[symbol]
        groups[-1].append((symbol, first, last))
        cost, prices = cost + own_cost, prices + own_prices
        members.add(symbol)
    return [Batch(model, pl.DataFrame(group, schema=_SPANS, orient="row")) for group in groups]


def _fit_cost(model: Model) -> float:
    if model.variance == "ewma":
        return 1
    if runs_on_numba(model):
        return 1 if model.distribution == "normal" else 3
    return 500


def _split(span: _Span, longest: timedelta) -> Iterator[_Span]:
    symbol, first, last = span
    while first <= last:
        end = min(last, date(first.year, 12, 31), first + longest - timedelta(days=1))
        yield symbol, first, end
        first = end + timedelta(days=1)
