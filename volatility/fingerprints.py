"""A forecast's fingerprint: a hash of all that it depends on.

It is a sum over the symbol's history up to the forecast's date, so later prices leave it alone.
Prices enter as ratios, so re-basing them changes it only for a model in price units.
"""

from collections.abc import Iterator, Mapping
from datetime import date

import numpy as np
import polars as pl

from schemas.price_columns import CLOSE_COLUMNS, VALUE_COLUMNS
from schemas.settings.model import Model
from volatility.arrays import Floats, Ints
from volatility.hashing import Hashes, hash_text, sum_hashes
from volatility.screening import Context
from volatility.screening.actions import stated_actions
from volatility.screening.histories import Histories

# Raise it when a release gives other figures for the same inputs: all rows then count as outdated.
METHOD_VERSION = 2


def model_fingerprint(model: Model) -> int:
    """The part that a model's rows share."""
    settings = model.model_dump_json(exclude={"name", "symbols"}, exclude_defaults=True)
    return int(hash_text(f"{METHOD_VERSION} {settings}"))


def context_facts(context: Context) -> pl.DataFrame:
    """All that a context says, as `symbol`, the `date` from which it counts, and `fact`."""
    frames: list[pl.DataFrame] = []
    for name, facts in vars(context).items():
        if isinstance(facts, Mapping):
            columns = {"symbol": list(facts), "value": list(map(str, facts.values()))}
            facts = pl.DataFrame(columns, dict.fromkeys(columns, pl.String))
            facts = facts.with_columns(date=date.min)
        text = pl.struct(pl.exclude("symbol").cast(pl.String)).struct.json_encode()
        frames.append(facts.select(pl.col("symbol").cast(pl.String), "date", fact=name + text))
    return pl.concat(frames).unique()


def fingerprints(model: Model, histories: Histories, context: Context, rows: Ints) -> pl.Series:
    """The fingerprint of the model's forecast at each row."""
    days, bounds = histories.days, histories.bounds
    spans = [(histories.firsts(rows), rows + 1)]
    for owner in np.flatnonzero(histories.symbols.is_in(model.other_symbols)):
        first, stop = bounds[owner : owner + 2]
        known = days[first:stop].searchsorted(days[rows], side="right")
        spans.append((np.full(len(rows), first), first + known))
    edges = np.unique(np.concatenate([bounds, bounds[:-1] + 1, *(stops for _, stops in spans)]))
    before = np.append(np.uint64(0), np.cumsum(_sums(model, histories, context, edges)))

    totals = np.full(len(rows), model_fingerprint(model), np.uint64)
    for index, (starts, stops) in enumerate(spans):
        # Other symbols count three times, so that swapping prices with one does not cancel out.
        part = before[edges.searchsorted(stops)] - before[edges.searchsorted(starts)]
        totals += part * np.uint64(3 if index else 1)
    return pl.Series("fingerprint", totals.view(np.int64))


def _sums(model: Model, histories: Histories, context: Context, edges: Ints) -> Hashes:
    """The hashes of prices and facts between edges. Each symbol's first row stands alone."""
    days, close, level = histories.days, histories.close, histories.moves["level"].to_numpy()
    is_first = np.isin(edges[:-1], histories.bounds)

    def moves(prices: Floats) -> Hashes:
        shifted = np.maximum(edges - 1, 0)
        sums = sum_hashes(_read_only(prices)[1:], prices[:-1], days[1:], shifted, hash_text("move"))
        return np.where(is_first, days[edges[:-1]].astype(np.uint64), sums)

    sums = moves(close)
    sums += np.uint64(2) * (sums if np.shares_memory(close, level) else moves(level))
    for name, values, units in _other_columns(model, histories, context):
        sums += sum_hashes(_read_only(values), _read_only(units), days, edges, hash_text(name))
    facts = histories.locate(context_facts(context))
    facts = facts.filter(facts["row"].to_numpy() < histories.bounds[facts["owner"].to_numpy() + 1])
    hashes = np.fromiter(map(hash_text, facts["fact"]), np.uint64, facts.height)
    np.add.at(sums, edges.searchsorted(facts["row"].to_numpy(), side="right") - 1, hashes)
    return sums


def _read_only(values: Floats) -> Floats:
    """numba would compile a kernel for each mix of writable arrays and others."""
    values.flags.writeable = False
    return values


def _other_columns(
    model: Model, histories: Histories, context: Context
) -> Iterator[tuple[str, Floats, Floats]]:
    """What else a forecast may read, each with what it is measured in."""
    close = histories.close
    for name in filter(histories.has, VALUE_COLUMNS.keys() - {*CLOSE_COLUMNS, "volume", "split"}):
        yield name, histories.column(name), close
    if histories.has("volume"):
        yield "volume", histories.column("volume"), 1 / np.where(close > 0, close, 1)
    if histories.has("split"):
        yield "split", histories.column("split"), np.ones_like(close)
    if model.returns in ("difference", "none"):
        yield "units", histories.moves["level"].to_numpy(), np.ones_like(close)
    # A stated action counts differently beside an adjusted close, even one that equals the close.
    rows, _, dividends = stated_actions(histories, context.corporate_actions)
    if len(rows):
        adjusted, paid = np.full((2, len(close)), np.nan)
        both = histories.column("adj_close", rows) * histories.column("adj_close", rows - 1)
        adjusted[rows], paid[rows] = np.isfinite(both), dividends
        yield "adjusted", adjusted, np.ones_like(close)
        yield "paid", paid, close  # a listed dividend is not re-based with the prices
