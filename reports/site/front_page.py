"""What the front page shows, and which symbols deserve a page."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import zip_longest
from typing import Any

import polars as pl

from reports.site.figures import BLUE, Figure, band, bars, figure, joined, line, split_at_gaps
from reports.site.labels import reason
from reports.site.portfolio_section import portfolio_section
from reports.text.equations import describe
from reports.text.formatting import printable
from reports.universe import BINS, CHANGE, binned, broadest_model, cross_section, movers, unit_of
from schemas.report import PortfolioRisk, Universe
from schemas.status import Problem, ProjectStatus

SMALL_UNIVERSE = 50  # symbols
NOTABLE = 20  # pages of a larger one

_MOVERS_SHOWN = 6  # each way
_RUNS_SHOWN = 5
_FEWEST_DATES = 5  # for a chart over time
_FIGURES = (
    *("volatility", "annualized_volatility", "change", "value_at_risk_99"),
    *("expected_shortfall_975", "to_long_run", "half_life"),
)


@dataclass(frozen=True)
class Overview:
    """The project as a whole."""

    name: str
    built_at: datetime  # in the project's time zone
    state: ProjectStatus
    problems: list[Problem]
    universe: Universe
    table_figures: pl.DataFrame  # by symbol and model: half_life, long_run_volatility, zone
    history: pl.DataFrame  # of the broadest model: date, n, low, median, high
    portfolios: Sequence[PortfolioRisk] = ()


def notable_symbols(overview: Overview) -> list[str]:
    """All of a small universe. Of a large one, suspects, risers and fallers in turn."""
    latest = overview.universe.latest
    everyone = latest["symbol"].unique(maintain_order=True).to_list()
    if len(everyone) <= SMALL_UNIVERSE:
        return everyone
    suspects = [problem.symbol for problem in overview.problems]
    rises, falls = (rows["symbol"] for rows in _rises_and_falls(overview.universe))
    turns = (symbol for turn in zip_longest(suspects, rises, falls) for symbol in turn if symbol)
    most = NOTABLE if len(overview.universe.models) == 1 else NOTABLE // 2  # each costs more
    return list(dict.fromkeys([*turns, *everyone]))[:most]


def front_page(overview: Overview) -> dict[str, Any]:
    """The template's variables."""
    universe, model = overview.universe, broadest_model(overview.universe)
    current = cross_section(universe, model)["annualized_volatility"] if model else pl.Series()
    rises, falls = (rows.head(_MOVERS_SHOWN).to_dicts() for rows in _rises_and_falls(universe))
    not_ok = overview.state.not_ok.group_by("status", "reason").len()
    return vars(overview) | {
        "runs": overview.state.runs[:_RUNS_SHOWN],
        "target_date": universe.latest["target_date"].max(),
        "reasons": not_ok.sort(-pl.col("len").cast(pl.Int64), "reason").to_dicts(),
        "models": {name: describe(model) for name, model in universe.models.items()},
        "units": {name: unit_of(model) for name, model in universe.models.items()},
        "portfolios": list(map(portfolio_section, overview.portfolios)),
        "rises": rises,
        "falls": falls,
        "model": model,
        "current": current,
        "history_chart": _history_chart(overview.history),
        "spread_chart": _spread_chart(current),
        "rows": _table_rows(overview),
    }


def _rises_and_falls(universe: Universe) -> tuple[pl.DataFrame, pl.DataFrame]:
    rows = movers(universe)
    return rows.filter(pl.col("change") > 0), rows.filter(pl.col("change") < 0)


def _history_chart(history: pl.DataFrame) -> Figure | None:
    if history.height < _FEWEST_DATES:
        return None
    traces = joined(
        [
            *band("10th to 90th percentile", part["date"], part["low"], part["high"]),
            line("Median", part["date"], part["median"], BLUE, 1.8)
            | {"customdata": part["n"].to_list(), "hovertemplate": "%{y} of %{customdata} symbols"},
        ]
        for part in split_at_gaps(history, "date")
    )
    return figure(traces, None, "Annualised volatility, %", yaxis={"rangemode": "tozero"})


def _spread_chart(annualized: pl.Series) -> Figure | None:
    if annualized.is_empty():
        return None
    counts = binned(annualized)
    filled = [place for place, count in enumerate(counts) if count]
    shown = slice(max(filled[0] - 2, 0), filled[-1] + 3)
    counts = counts[shown]
    trace = bars("Symbols", counts, BINS[shown], orientation="h", text=[n or "" for n in counts])
    trace |= {"textposition": "outside", "cliponaxis": False, "hovertemplate": "%{x} at %{y}%"}
    across = {"showticklabels": False, "ticks": "", "range": [0, 1.15 * max(counts)]}
    down = {"type": "category", "showgrid": False}
    return figure([trace], "Symbols", "Annualised volatility, %", xaxis=across, yaxis=down)


def _table_rows(overview: Overview) -> dict[str, list[Any]]:
    """By column, which spares thousands of rows their keys."""
    rows = overview.universe.latest.join(
        overview.table_figures, on=["symbol", "model"], how="left", maintain_order="left"
    )
    used = ~pl.col("by_ewma") & pl.col("volatility").is_not_null()
    rows = rows.with_columns(
        CHANGE,
        half_life=pl.when(used).then("half_life"),
        to_long_run=pl.when(used).then(pl.col("volatility") / pl.col("long_run_volatility")),
    )
    figures = pl.col(_FIGURES)
    columns = rows.select(
        *("symbol", "model", "status", "zone"),
        pl.col("as_of").cast(pl.String),
        pl.when(figures.is_finite()).then(figures.round_sig_figs(6)),
    ).to_dict(as_series=False)
    return columns | {
        "label": [printable(symbol) for symbol in columns["symbol"]],
        "reason": [code and reason(code) for code in rows["reason"]],
    }
