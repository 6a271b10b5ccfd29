"""Which published forecasts are out of date: changed settings, prices and decisions."""

from collections.abc import Sequence
from datetime import date

import polars as pl

from schemas.errors import VolmillError
from schemas.settings.model import Model
from schemas.tables.base import ROW, SERIES
from schemas.tables.bookkeeping import Adjustments, Outdated
from schemas.tables.forecasts import Forecasts
from schemas.tables.heads import Heads
from warehouse.snapshots.draft import Draft
from warehouse.writer import Warehouse

# These change which rows exist or how they are found, not what they mean.
_NOT_DEFINING = {"name", "symbols", "engine"}
_SERIES_AT_A_TIME = 500


def check_definitions(draft: Draft, models: Sequence[Model]) -> None:
    """Refuse settings that would put a second meaning under a name that has rows."""
    published = set(draft.scan(Heads).select("model").unique().collect()["model"])
    for model in models:
        if model.name in published and (changes := _changes(draft, model)):
            raise VolmillError(
                f'The model "{model.name}" has published rows, and its settings have changed: '
                f"{', '.join(changes)}.\nGive the new settings a new name, or withdraw the old "
                f"rows with `volmill retire {model.name}`. Nothing was changed."
            )


def _changes(draft: Draft, model: Model) -> list[str]:
    before = Model.model_validate(draft.manifest.models[model.name])
    return [
        f"{key} from {getattr(before, key)!r} to {value!r}"
        for key, value in model
        if key not in _NOT_DEFINING and value != getattr(before, key)
    ]


def note_changes(
    warehouse: Warehouse, models: Sequence[Model], adjustments: pl.DataFrame
) -> pl.DataFrame:
    """Mark the forecasts whose inputs differ from those of the last snapshot.

    Returns the keys of those that no run can restate, because their own price was withdrawn.
    """
    draft, manifest = warehouse.draft, warehouse.draft.manifest
    known = draft.read(Adjustments)
    amended = pl.concat([known, adjustments.unique()]).unique(keep="none")
    draft.replace(Adjustments, adjustments.unique())
    changes = pl.concat(
        [
            warehouse.store.changes(manifest.price_version).select("symbol", date="first_date"),
            amended.select("symbol", "date"),
        ]
    )
    heads = draft.scan(Heads).select(ROW).collect()
    newest = warehouse.store.symbols().select("symbol", "last_date")
    causes = [_causes(heads.join(newest, on="symbol", how="left"), changes)]
    for name, settings in manifest.models.items():
        own = heads.filter(model=name)
        regressor = changes.filter(pl.col("symbol") == pl.lit(settings["x"], pl.String))
        causes.append(own.join(regressor.select("date"), how="cross"))
    published = set(heads["model"])
    for model in models:
        if manifest.models.get(model.name, {}).get("engine") != model.engine:
            causes.append(heads.filter(model=model.name).with_columns(date="as_of"))
        if model.name not in published or not _changes(draft, model):
            manifest.models[model.name] = model.model_dump(mode="json", exclude={"symbols"})
    reached = pl.concat(causes).filter(pl.col("date") <= pl.col("as_of"))
    return _mark(warehouse, reached.group_by(SERIES).agg(changed_on=pl.min("date")))


def _causes(heads: pl.DataFrame, changes: pl.DataFrame) -> pl.DataFrame:
    # A refused price after the newest one brings no new row, but the head's alerts must show it.
    no_newer_price = pl.col("last_date") <= pl.col("as_of")
    since = pl.when(no_newer_price).then(pl.min_horizontal("date", "as_of")).otherwise("date")
    return heads.join(changes, on="symbol").select(*ROW, date=since)


def _mark(warehouse: Warehouse, causes: pl.DataFrame) -> pl.DataFrame:
    draft, orphans = warehouse.draft, [Outdated.no_rows().select(ROW)]
    for (year,), group in causes.group_by(pl.col("changed_on").dt.year().alias("year")):
        for some in group.sort("symbol").iter_slices(_SERIES_AT_A_TIME):
            symbols, since = some["symbol"].unique().to_list(), date(year, 1, 1)
            rows = (
                draft.scan(Forecasts, symbols, since)
                .select(ROW)
                .join(some.lazy(), on=SERIES)
                .filter(pl.col("as_of") >= pl.col("changed_on"))
                .collect()
            )
            marked = draft.scan(Outdated, symbols, since).collect()
            draft.append(Outdated, rows.join(marked, on=ROW, how="anti").sort(ROW))
            prices = warehouse.store.read(symbols, date.max).filter(pl.col("date") >= since)
            priced = prices.select(pl.col("symbol").cast(pl.String), as_of="date")
            orphans.append(rows.join(priced, on=priced.columns, how="anti").select(ROW))
    draft.flush()
    return pl.concat(orphans)


def heads_with_state(draft: Draft) -> pl.DataFrame:
    """The heads, with whether each is `outdated`."""
    heads = draft.read(Heads)
    marked = draft.lookup(Outdated, heads.select(ROW)).select(*ROW, outdated=pl.lit(True))
    return heads.join(marked, on=ROW, how="left").with_columns(pl.col("outdated").fill_null(False))


def up_to_date_rows(draft: Draft, model: str, spans: pl.DataFrame) -> pl.DataFrame:
    """The symbol and as_of of forecasts around the spans that need not be computed again."""
    since, until = spans.select(pl.min("first"), pl.max("last")).row(0)
    published, outdated = (
        draft.scan(table, spans["symbol"].unique().to_list(), since, until)
        .filter(model=model)
        .select("symbol", "as_of")
        for table in (Forecasts, Outdated)
    )
    return published.join(outdated, on=["symbol", "as_of"], how="anti").collect()
