"""Which published forecasts are out of date, found by comparing them with their inputs.

A series should have a forecast for each of its covered sessions, with the fingerprint that today's
inputs give. Nothing here depends on how the two came to differ. Digests spare the comparison for
symbols whose inputs have only grown.
"""

from dataclasses import replace
from datetime import date

import polars as pl

from schemas.settings.model import Model
from schemas.tables.base import ROW, SERIES
from schemas.tables.bookkeeping import ComparedInputs, Coverage, Outdated
from schemas.tables.forecasts import Forecasts
from volatility.batches.coverage import within
from volatility.fingerprints import context_facts, fingerprints, model_fingerprint
from volatility.screening import Context
from volatility.screening.histories import Histories
from warehouse.snapshots.definitions import defined_models
from warehouse.snapshots.update import Update
from warehouse.store.price_store import PriceStore

_SYMBOLS_AT_A_TIME = 250


def with_stored_facts(context: Context, store: PriceStore) -> Context:
    """The context, with what the store knows of symbols besides their prices."""
    symbols = store.symbols()
    return replace(
        context,
        non_positive=store.non_positive(symbols["symbol"].to_list()),
        calendars=dict(symbols.select("symbol", "calendar").drop_nulls().iter_rows()),
    )


def invalidate(store: PriceStore, update: Update, context: Context, restate: bool) -> None:
    """Bring `_outdated` up to date, and withdraw the forecasts that should not exist.

    Missing forecasts and heads are due. With `restate`, so are all that this call finds outdated,
    unless the method has changed: that outdates the whole history, which only a backfill restates.
    """
    draft, models = update.draft, defined_models(update.draft).values()
    coverage, compared = draft.read(Coverage), draft.read(ComparedInputs)
    inputs = _inputs(store, context, pl.concat([coverage["symbol"], compared["symbol"]]))
    changes = _changes(store, inputs, compared)
    for model in models:
        spans, fingerprint = coverage.filter(model=model.name), model_fingerprint(model)
        redefined = draft.manifest.compared_models.get(model.name) != fingerprint
        draft.manifest.compared_models[model.name] = fingerprint
        for some in _affected(model, spans, changes, redefined).iter_slices(_SYMBOLS_AT_A_TIME):
            own = spans.join(some, on="symbol", how="semi")
            expected = _expected(store, model, context, own)
            _compare(update, model, some, expected, restate and not redefined)
    draft.replace(ComparedInputs, inputs)
    update.finish()


def _inputs(store: PriceStore, context: Context, known: pl.Series) -> pl.DataFrame:
    """ComparedInputs as of now, for the stored symbols and the `known` ones."""
    stored = store.symbols().select("symbol", "last_date", prices="digest")
    digest = pl.col("fact").hash().bitwise_xor()
    return (
        stored.join(known.unique().to_frame(), on="symbol", how="full", coalesce=True)
        .join(context_facts(context).group_by("symbol").agg(context=digest), "symbol", "left")
        .with_columns(pl.col("prices", "context").fill_null(0))
    )


def _changes(store: PriceStore, inputs: pl.DataFrame, compared: pl.DataFrame) -> pl.DataFrame:
    """The symbols whose inputs differ, and the date `since` which they may."""
    changed = inputs.join(compared, on=inputs.columns, how="anti", nulls_equal=True)
    before = compared.join(changed, on=["symbol", "context"], how="semi").drop_nulls("last_date")
    old_part = store.digests(before.select("symbol", through="last_date"))
    grown = before.join(old_part.rename({"digest": "prices"}), on=["symbol", "prices"], how="semi")
    since = grown.select("symbol", since=pl.col("last_date") + pl.duration(days=1))
    return changed.join(since, "symbol", "left").select(
        "symbol", pl.col("since").fill_null(date.min)
    )


def _affected(
    model: Model, spans: pl.DataFrame, changes: pl.DataFrame, redefined: bool
) -> pl.DataFrame:
    """The symbols whose covered sessions the changes may reach, or that may have rows too many."""
    others = changes.filter(pl.col("symbol").is_in(model.other_symbols))["since"].min()
    shared = date.min if redefined else others or date.max
    reached = spans.join(changes, on="symbol", how="left").filter(
        pl.min_horizontal("since", pl.lit(shared)) <= pl.col("last")
    )
    rewritten = changes.filter(since=date.min)
    return pl.concat([reached.select("symbol"), rewritten.select("symbol")]).unique().sort("symbol")


def _expected(
    store: PriceStore, model: Model, context: Context, spans: pl.DataFrame
) -> pl.DataFrame:
    """The key and fingerprint of each session in the spans."""
    symbols = sorted({*spans["symbol"], *model.other_symbols})
    if spans.is_empty() or (prices := store.read(symbols, date.max)).is_empty():
        return Forecasts.no_rows().select(*ROW, "fingerprint")
    keys = prices.select("symbol", as_of="date").with_row_index("row")
    keys = keys.filter(pl.col("as_of") >= spans["first"].min())
    keys = within(keys.cast({"symbol": pl.String}).with_columns(model=pl.lit(model.name)), spans)
    stamps = fingerprints(model, Histories(prices), context, keys["row"].cast(pl.Int64).to_numpy())
    return keys.select(*ROW, stamps)


def _compare(
    update: Update, model: Model, symbols: pl.DataFrame, expected: pl.DataFrame, restate: bool
) -> None:
    published, marked = (
        update.draft.scan(table, symbols["symbol"].to_list())
        .filter(model=model.name)
        .select(*ROW, column)
        .collect()
        for table, column in ((Forecasts, "fingerprint"), (Outdated, "due"))
    )
    if expected.is_empty() and published.is_empty() and marked.is_empty():
        return
    update.remove_dates(published.join(expected, on=ROW, how="anti").select(ROW))
    stamped = published.select(*ROW, stamped="fingerprint", exists=True)
    rows = expected.join(stamped, on=ROW, how="left").join(marked, on=ROW, how="left")
    differs = pl.col("fingerprint").ne_missing(pl.col("stamped"))
    # The head is always made again: its alerts also show prices, and refusals after its date.
    due = pl.any_horizontal(
        pl.col("exists").is_null(),
        pl.col("as_of") == pl.col("as_of").max().over(SERIES),
        pl.col("due").fill_null(differs & restate),
    )
    outdated = rows.with_columns(due=due).filter(differs | pl.col("due")).select(marked.columns)
    update.remove(Outdated, marked.join(outdated, on=marked.columns, how="anti").select(ROW))
    update.draft.append(Outdated, outdated.join(marked, on=marked.columns, how="anti").sort(ROW))
