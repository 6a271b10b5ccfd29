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
from volatility.hashing import Hashes, add_hashes, hash_text
from volatility.screening import Context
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
    terms = np.zeros(len(histories.days) + 1, np.uint64)
    for name, values, units in _ratios(model, histories, context):
        add_hashes(values, units, histories.days, hash_text(name), terms[1:])
    facts = histories.locate(context_facts(context))
    facts = facts.filter(facts["row"].to_numpy() < histories.bounds[facts["owner"].to_numpy() + 1])
    hashes = np.fromiter(map(hash_text, facts["fact"]), np.uint64, facts.height)
    np.add.at(terms, facts["row"].to_numpy() + 1, hashes)

    before: Hashes = np.cumsum(terms, out=terms)
    sums = before[rows + 1] - before[histories.firsts(rows)] + np.uint64(model_fingerprint(model))
    for owner in np.flatnonzero(histories.symbols.is_in(model.other_symbols)):
        first, stop = histories.bounds[owner : owner + 2]
        known = histories.days[first:stop].searchsorted(histories.days[rows], side="right")
        # An odd multiple, so that two symbols that swap their prices do not cancel out.
        sums += (before[first + known] - before[first]) * np.uint64(3)
    return pl.Series("fingerprint", sums.view(np.int64))


def _ratios(
    model: Model, histories: Histories, context: Context
) -> Iterator[tuple[str, Floats, Floats]]:
    """Each column that a forecast may read, with what it is measured in."""
    close, firsts = histories.close, histories.bounds[:-1]

    def before(prices: Floats) -> Floats:
        earlier = np.roll(prices, 1)
        earlier[firsts] = prices[firsts]
        return earlier

    level = histories.moves["level"].to_numpy()
    yield "close", close, before(close)
    yield "level", level, before(level)
    for name in filter(histories.has, VALUE_COLUMNS.keys() - {*CLOSE_COLUMNS, "volume", "split"}):
        yield name, histories.column(name), close
    if histories.has("volume"):
        yield "volume", histories.column("volume"), 1 / np.where(close > 0, close, 1)
    if histories.has("split"):
        yield "split", histories.column("split"), np.ones_like(close)
    if model.returns in ("difference", "none"):
        yield "units", level, np.ones_like(close)
    # A dividend in the file of corporate actions is not re-based with the prices.
    paid = histories.locate(context.corporate_actions.drop_nulls("dividend"))["row"].to_numpy()
    if len(paid):
        stated = np.full(len(close) + 1, np.nan)
        stated[np.setdiff1d(paid, histories.bounds)] = 1
        yield "stated", stated[:-1], close
