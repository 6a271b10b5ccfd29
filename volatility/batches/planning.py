"""Which dates of which symbols a run computes, cut into batches of like cost."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

import polars as pl

from schemas.settings.model import Model
from schemas.tables.base import SERIES
from volatility.batches.coverage import reached_by_nights, within
from volatility.models import fit_cost

# Costs are in fits of the default model. A batch is a second or two of one core's time.
BATCH_COST = 16_000
BATCH_PRICES = 2_100_000  # of closes alone
_PER_COLUMN = 0.16  # the memory that each further column adds
_LEAST_COST = 500  # that is worth a batch of its own
_SESSIONS_PER_DAY = 5 / 7
_SESSIONS_PER_REFIT = {"daily": 1, "weekly": 5, "monthly": 21}

_SPANS = pl.Schema({"symbol": pl.String, "first": pl.Date, "last": pl.Date, "nightly": pl.Boolean})
_Span = tuple[str, date, date, bool]


@dataclass(frozen=True)
class Batch:
    """One model's spans of dates: `symbol`, `first`, `last`, and whether a night asks."""

    model: Model
    spans: pl.DataFrame


def covered(model: Model, symbols: pl.DataFrame) -> pl.DataFrame:
    """The rows of the symbols that a model is for."""
    if model.symbols is None:
        return symbols
    return symbols.filter(pl.col("symbol").is_in(model.symbols))


def nightly_spans(model: Model, symbols: pl.DataFrame, coverage: pl.DataFrame) -> pl.DataFrame:
    """Every session since the last that nightly runs reached, else since the newest forecast.

    `symbols` has each one's `last_date` up to the run's date. A symbol with no forecast yet, or
    whose nightly runs are already past that date, gets that one session.
    """
    own = coverage.filter(model=model.name)
    newest = covered(model, symbols).drop_nulls("last_date")
    newest = newest.select("symbol", model=pl.lit(model.name), as_of="last_date")
    has_row = pl.col("symbol").is_in(within(newest, own)["symbol"].implode())
    behind = pl.col("reached") < pl.col("as_of")
    return (
        newest.join(reached_by_nights(own), on=SERIES, how="left")
        .filter(behind | ~has_row)
        .select(
            *SERIES,
            first=pl.when(behind).then(pl.col("reached") + pl.duration(days=1)).otherwise("as_of"),
            last="as_of",
            nightly=(pl.col("reached") <= pl.col("as_of")).fill_null(True),
        )
    )


def due_spans(due: pl.DataFrame, coverage: pl.DataFrame) -> pl.DataFrame:
    """From the first to the last of the due rows in each covered span."""
    spans = within(due, coverage).group_by(*SERIES, span="first")
    return spans.agg(first=pl.min("as_of"), last=pl.max("as_of"), nightly=False).drop("span")


def backfill_spans(
    model: Model, symbols: pl.DataFrame, coverage: pl.DataFrame, start: date, end: date
) -> pl.DataFrame:
    """The part of a range that lies within each symbol's history.

    The first backfill to reach a symbol's newest price stands in for its first night.
    """
    begun = coverage.filter("nightly", model=model.name)["symbol"]
    spans = covered(model, symbols).select(
        "symbol",
        first=pl.col("first_date").clip(lower_bound=start),
        last=pl.col("last_date").clip(upper_bound=end),
        nightly=(pl.col("last_date") <= end) & ~pl.col("symbol").is_in(begun.implode()),
    )
    return spans.filter(pl.col("first") <= pl.col("last"))


def cut(model: Model, spans: pl.DataFrame, symbols: pl.DataFrame, cores: int) -> list[Batch]:
    """Batches in order of year, then symbol, each bounded in time and memory.

    Their number is about a multiple of `cores`, so that none idles while the last is computed.
    """
    each_fit = fit_cost(model.fitted)
    day_cost = _SESSIONS_PER_DAY * (0.1 + each_fit / _SESSIONS_PER_REFIT[model.refit])
    longest = timedelta(days=max(1, int(BATCH_COST / day_cost)))
    pieces = [
        piece for span in spans.select(_SPANS.names()).rows() for piece in _split(span, longest)
    ]
    pieces.sort(key=lambda span: (span[1].year, span[0], span[1]))
    size = pl.col("n_prices") * (1 + _PER_COLUMN * (pl.col("n_columns") - 1))
    history = dict(symbols.select("symbol", size).iter_rows())
    costs = [2 * each_fit + day_cost * (last - first).days for _, first, last, _ in pieces]
    all_prices = sum(history[symbol] for symbol in {span[0] for span in pieces})
    rounds = math.ceil(max(sum(costs) / BATCH_COST, all_prices / BATCH_PRICES, 1) / cores)
    share = max(sum(costs) / (rounds * cores), _LEAST_COST)
    groups: list[list[_Span]] = []
    cost, prices, members = 0.0, 0, set[str]()
    for span, own_cost in zip(pieces, costs, strict=True):
        symbol = span[0]
        own_prices = 0 if symbol in members else history[symbol]
        too_large = cost + own_cost > BATCH_COST or prices + own_prices > BATCH_PRICES
        if not groups or cost >= share or too_large:
            groups.append([])
            cost, prices, members, own_prices = 0, 0, set(), history[symbol]
        groups[-1].append(span)
        cost, prices = cost + own_cost, prices + own_prices
        members.add(symbol)
    return [Batch(model, pl.DataFrame(group, schema=_SPANS, orient="row")) for group in groups]


def _split(span: _Span, longest: timedelta) -> Iterator[_Span]:
    symbol, first, last, nightly = span
    while first <= last:
        end = min(last, date(first.year, 12, 31), first + longest - timedelta(days=1))
        yield symbol, first, end, nightly
        first = end + timedelta(days=1)
