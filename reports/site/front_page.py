"""What the front page shows."""

from collections.abc import Callable
from typing import Any

import polars as pl

from reports.site import labels
from reports.site.attention import RECENT
from reports.site.figures import (
    BLUE,
    FEWEST_DATES,
    Figure,
    Trace,
    band,
    bars,
    figure,
    joined,
    line,
    unbroken,
)
from reports.site.statistical_tests import IS_BASEL
from reports.text.equations import describe
from reports.text.formatting import printable
from reports.text.reasons import reason
from reports.universe import BINS, CHANGE, binned, cross_sections, movers, unit_of
from schemas.report import Overview

_MOVERS_SHOWN = 6  # each way
_RUNS_SHOWN = 5
_IN_UNITS = ("volatility", "annualized_volatility", "value_at_risk_99", "expected_shortfall_975")
_PLAIN: dict[str, Callable[[float | None], str]] = {
    "change": labels.change,
    "to_long_run": lambda ratio: labels.fixed(ratio, 2),
    "half_life": lambda sessions: labels.fixed(sessions, 1),
}


def front_page(overview: Overview) -> dict[str, Any]:
    """The template's variables."""
    universe, moved = overview.universe, movers(overview.universe)
    units = {name: unit_of(model) for name, model in universe.models.items()}
    not_ok = overview.state.not_ok.group_by("status", "reason").len()
    return {
        "state": overview.state,
        "runs": overview.state.runs[:_RUNS_SHOWN],
        "recent_days": RECENT.days,
        "reasons": not_ok.sort(-pl.col("len").cast(pl.Int64), "reason").to_dicts(),
        "models": {name: describe(model) for name, model in universe.models.items()},
        "units": units,
        "of_logs": any(model.returns == "log" for model in universe.models.values()),
        "rises": moved.filter(pl.col("change") > 0).head(_MOVERS_SHOWN).to_dicts(),
        "falls": moved.filter(pl.col("change") < 0).head(_MOVERS_SHOWN).to_dicts(),
        "sources": [_source(rows, overview.history) for rows in cross_sections(universe)],
        "source_names": universe.latest["source"].unique().sort().to_list(),
        "table": _table(overview, units),
    }


def _source(rows: pl.DataFrame, history: pl.DataFrame) -> dict[str, Any]:
    name, annualized = rows["source"][0], rows["annualized_volatility"]
    return {
        "name": name,
        "model": rows["model"][0],
        "symbols": rows.height,
        "quantiles": [annualized.quantile(level, "linear") for level in (0.1, 0.5, 0.9)],
        "change": rows.select(CHANGE.median()).item(),
        "history_chart": _history_chart(history.filter(source=name)),
        "spread_chart": _spread_chart(annualized),
    }


def _history_chart(history: pl.DataFrame) -> Figure | None:
    if history.height < FEWEST_DATES:
        return None

    def traces(part: slice) -> list[Trace]:
        dates, n, low, median, high = (c.to_numpy() for c in history[part].drop("source"))
        hover = {"customdata": n.tolist(), "hovertemplate": "%{y} of %{customdata} symbols"}
        return [
            *band("10th to 90th percentile", dates, low, high),
            line("Median", dates, median, BLUE, 1.8) | hover,
        ]

    drawn = joined(map(traces, unbroken(history["date"].to_numpy())))
    return figure(drawn, None, "Annualised volatility, %", yaxis={"rangemode": "tozero"})


def _spread_chart(annualized: pl.Series) -> Figure:
    counts = binned(annualized)
    filled = [place for place, count in enumerate(counts) if count]
    shown = slice(max(filled[0] - 2, 0), filled[-1] + 3)
    counts = counts[shown]
    trace = bars("Symbols", counts, BINS[shown], orientation="h", text=[n or "" for n in counts])
    trace |= {"textposition": "outside", "cliponaxis": False, "hovertemplate": "%{x} at %{y}%"}
    across = {"showticklabels": False, "ticks": "", "range": [0, 1.15 * max(counts)]}
    down = {"type": "category", "showgrid": False}
    return figure([trace], "Symbols", "Annualised volatility, %", xaxis=across, yaxis=down)


def _table(overview: Overview, units: dict[str, str]) -> dict[str, dict[str, list[Any]]]:
    """By column, which spares thousands of rows their keys: the `text`, and `ranks` to sort by."""
    zones = overview.traffic_lights.filter(IS_BASEL).select("symbol", "model", "zone")
    used = ~pl.col("by_ewma") & pl.col("volatility").is_not_null()
    rows = overview.universe.latest.join(
        zones, on=["symbol", "model"], how="left", maintain_order="left"
    ).with_columns(
        CHANGE,
        as_of=pl.coalesce("frozen_since", "as_of").cast(pl.String),
        half_life=pl.when(used).then("half_life"),
        to_long_run=pl.when(used).then(pl.col("volatility") / pl.col("long_run_volatility")),
    )
    own_units = [units[name] for name in rows["model"]]
    text = rows["symbol", "model", "source", "status", "zone", "as_of"].to_dict(as_series=False)
    text["label"] = list(map(printable, rows["symbol"]))
    text["reason"] = [
        code and reason(code) + f"; held from {day}" * (status == "stale")
        for code, status, day in rows["reason", "status", "as_of"].iter_rows()
    ]
    text |= {name: list(map(labels.figure, rows[name], own_units)) for name in _IN_UNITS}
    text |= {name: list(map(spell, rows[name])) for name, spell in _PLAIN.items()}
    ranks = rows.select(
        pl.col(*_IN_UNITS, *_PLAIN).rank("dense"),
        pl.col("status").cast(pl.Enum([*labels.STATUSES])).to_physical(),
        pl.col("zone").cast(pl.Enum(["green", "yellow", "red"])).to_physical(),
    )
    return {"text": text, "ranks": ranks.to_dict(as_series=False)}
