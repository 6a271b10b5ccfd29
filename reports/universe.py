"""The cross-section of `latest`: the largest movers, and the spread of volatility."""

from itertools import pairwise

import polars as pl

from schemas.report import Universe
from schemas.settings.model import Model

CHANGE = (100 * (pl.col("volatility") / pl.col("previous_volatility") - 1)).alias("change")

_BREAKS = (5, 10, 15, 20, 25, 30, 40, 50, 60, 80, 100, 150)  # annualised volatility, percent
BINS = (f"0-{_BREAKS[0]}", *(f"{a}-{b}" for a, b in pairwise(_BREAKS)), f"{_BREAKS[-1]}+")

# A stale row's last change is not tonight's.
_CURRENT = ~pl.col("status").is_in(["stale", "unavailable"])
_CAUSES = {
    "change_from_market": "market",
    "change_from_refit": "refit",
    "change_from_revisions": "revised prices",
}


def unit_of(model: Model) -> str:
    """What follows a model's figures: "%", or nothing for price units."""
    return "%" if model.returns in ("log", "simple") else ""


def movers(universe: Universe) -> pl.DataFrame:
    """Symbols by the size of their `change` in volatility, each under its first model.

    A halving ranks with a doubling. `cause` is the largest of the change's published parts.
    """
    largest = pl.max_horizontal(pl.col(part).abs() for part in _CAUSES)
    cause = pl.coalesce(
        pl.when(pl.col(part).abs() == largest).then(pl.lit(name)) for part, name in _CAUSES.items()
    )
    return (
        universe.latest.unique("symbol", keep="first", maintain_order=True)
        .filter(_CURRENT, pl.col("previous_volatility") > 0)
        .with_columns(CHANGE, cause=cause)
        .sort(-(pl.col("change") / 100).log1p().abs(), "symbol")
    )


def broadest_model(universe: Universe) -> str | None:
    """Of the models in percent, the one with most symbols."""
    sizes = dict(universe.latest.drop_nulls("volatility")["model"].value_counts().iter_rows())
    in_percent = [name for name, model in universe.models.items() if unit_of(model)]
    return max(filter(sizes.get, in_percent), key=sizes.__getitem__, default=None)


def cross_section(universe: Universe, model: str) -> pl.DataFrame:
    """A model's current rows."""
    return universe.latest.filter(_CURRENT, model=model)


def binned(annualized: pl.Series) -> list[int]:
    """How many of the volatilities fall in each of BINS."""
    below = annualized.sort().search_sorted(pl.Series(_BREAKS, dtype=pl.Float64), side="left")
    return [high - low for low, high in pairwise([0, *below, len(annualized)])]
