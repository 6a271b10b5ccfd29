"""The cross-section of `latest`: its sources, the largest movers, and the spread of volatility."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import polars as pl

from reports.text.formatting import some_of
from schemas.report import Universe
from schemas.settings.model import Model
from schemas.settings.project import Project
from volatility.sessions import EVERY_DAY

_BREAKS = (5, 10, 15, 20, 25, 30, 40, 50, 60, 80, 100, 150)  # annualised volatility, percent
BINS = (f"0-{_BREAKS[0]}", *(f"{a}-{b}" for a, b in pairwise(_BREAKS)), f"{_BREAKS[-1]}+")

_CURRENT = ~pl.col("status").is_in(["stale", "unavailable"])
_CAUSES = {
    "change_from_market": "the market",
    "change_from_refit": "the refit",
    "change_from_revisions": "revisions or decisions",
}
_DIRECTION = pl.col("volatility_change").sign()
_LARGEST_PART = pl.max_horizontal(pl.col(part) * _DIRECTION for part in _CAUSES)

# In percent. A stale row's last change is not tonight's.
CHANGE = (
    pl.when(_CURRENT, pl.col("previous_volatility") > 0)
    .then(100 * (pl.col("volatility") / pl.col("previous_volatility") - 1))
    .alias("change")
)
# The published part that did most to make the change. A larger one may have worked against it.
CAUSE = pl.coalesce(
    pl.when(pl.col(part) * _DIRECTION == _LARGEST_PART, _LARGEST_PART > 0).then(pl.lit(name))
    for part, name in _CAUSES.items()
).alias("cause")


def unit_of(model: Model) -> str:
    """What follows a model's figures: "%", or nothing for price units."""
    return "%" if model.returns in ("log", "simple") else ""


def with_source_names(universe: Universe, project: Project) -> Universe:
    """With each `source` as a name for symbols that may be pooled."""
    sources, latest = project.settings.sources, universe.latest
    labels = Counter(source.label for source in sources)
    # Sources that differ only in their symbols share a label.
    by_symbol = {
        symbol: f"{source.label} ({some_of(listed, 2)})"
        for source in sources
        if labels[source.label] > 1 and (listed := source.yahoo or source.symbols)
        for symbol in listed
    }
    sizes = latest.drop_nulls("source").group_by("source").agg(pl.n_unique("symbol"))
    given = {
        label: _path_name(Path(label), count, project.folder)
        for label, count in sizes.iter_rows()
        if label not in labels and Path(label).is_absolute()
    }
    by_label = pl.col("source").replace(given).fill_null("no known source")
    name = pl.col("symbol").replace_strict(by_symbol, default=by_label, return_dtype=pl.String)
    # Even in one source, what trades every day is another market.
    always = (pl.col("week_mask") == EVERY_DAY).any().over("symbol")
    apart = pl.col("always") & ~pl.col("always").all().over("source")
    latest = latest.with_columns(source=name, always=always).with_columns(
        source=pl.col("source") + pl.when(apart).then(pl.lit(", every day")).otherwise(pl.lit(""))
    )
    return replace(universe, latest=latest.drop("always"))


def _path_name(path: Path, symbols: int, project: Path) -> str:
    """Of files that were given by hand, those of one symbol each are their folder's."""
    path = path if symbols > 1 else path.parent
    return str(path.relative_to(project)) if project in path.parents else path.name


def cross_sections(universe: Universe) -> list[pl.DataFrame]:
    """Each source's current rows, under its model in percent that has most. Largest first."""
    in_percent = [name for name, model in universe.models.items() if unit_of(model)]
    rows = universe.latest.filter(_CURRENT, pl.col("model").is_in(in_percent))
    broadest = [
        max((own.filter(model=name) for name in in_percent), key=len)
        for own in rows.partition_by("source")
    ]
    return sorted(broadest, key=lambda own: (-own.height, own["source"][0]))


def movers(universe: Universe) -> pl.DataFrame:
    """Symbols by the size of their `change` in volatility, each under its first model.

    A halving ranks with a doubling.
    """
    return (
        universe.latest.unique("symbol", keep="first", maintain_order=True)
        .with_columns(CHANGE, CAUSE)
        .drop_nulls("change")
        .sort(-(pl.col("change") / 100).log1p().abs(), "symbol")
    )


def binned(annualized: pl.Series) -> list[int]:
    """How many of the volatilities fall in each of BINS."""
    below = annualized.sort().search_sorted(pl.Series(_BREAKS, dtype=pl.Float64), side="left")
    return [high - low for low, high in pairwise([0, *below, len(annualized)])]
