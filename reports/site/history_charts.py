"""A symbol's charts over time."""

import html
import math
import textwrap
from collections.abc import Sequence

import numpy as np
import polars as pl

from reports.site.figures import (
    AMBER,
    BLUE,
    GREY,
    INK,
    PALETTE,
    RED,
    Figure,
    Trace,
    band,
    dots,
    figure,
    joined,
    levels,
    line,
    split_at_gaps,
)
from reports.site.model_tab import ModelTab
from reports.text.formatting import printable
from schemas.report import SymbolReport
from volatility.formulas.outcomes import NEXT_RETURN

MOST_FITS_DRAWN = 500
_LOG_SCALE_FROM = 20  # the highest price over the lowest


def price_chart(report: SymbolReport) -> Figure | None:
    """The price, with each alert on it or on the last price before."""
    # A mix of the two would show steps that never happened.
    adjusted = not report.prices["adj_close"].has_nulls()
    prices = report.prices.select("date", price="adj_close" if adjusted else "close")
    if prices.is_empty():
        return None
    name = "Adjusted close" if adjusted else "Close"
    traces = joined(
        [line(name, p["date"], p["price"], BLUE)] for p in split_at_gaps(prices, "date")
    )
    for settled, label, color in (True, "Settled alert", AMBER), (False, "Open alert", RED):
        if (alerts := report.alerts.filter(settled=settled)).height:
            at = prices["date"].to_numpy().searchsorted(alerts["date"].to_numpy(), "right") - 1
            style = {"color": color, "size": 6 if settled else 10, "symbol": "diamond"}
            traces.append(
                dots(label, alerts["date"], prices["price"].gather(at.clip(0)), color, marker=style)
                | {"text": [_label(text) for text in alerts["evidence"]]}
                | {"hovertemplate": "%{text}<extra></extra>"}
            )
    values = prices["price"].to_numpy()
    if 0 < _LOG_SCALE_FROM * values.min() < values.max():
        return figure(traces, None, f"{name}, log scale", yaxis={"type": "log"})
    return figure(traces, None, name, yaxis={"hoverformat": ",.7~g"})


def _label(text: str) -> str:
    """Plotly reads tags in its labels."""
    return "<br>".join(html.escape(row, quote=False) for row in textwrap.wrap(printable(text), 44))


def returns_chart(tab: ModelTab) -> Figure | None:
    """The returns that the model saw."""
    if tab.path.is_empty():
        return None
    trace = line(tab.moves.capitalize(), tab.path["date"], tab.path["daily_return"], BLUE, 0.8)
    return figure([trace], None, tab.scale)


def bands_chart(tab: ModelTab) -> Figure | None:
    """Returns within their conditional volatility, and the long-run one if it fits the scale."""
    if tab.path.is_empty():
        return None
    dates, moves, mean, volatility = tab.path["date", "daily_return", "mean", "volatility"]
    traces = [
        line(tab.moves.capitalize(), dates, moves, GREY, 0.7),
        *band("Mean ± conditional volatility", dates, mean - volatility, mean + volatility, 1.2),
        line("Mean", dates, mean, AMBER, 1.2),
    ]
    if tab.long_run and tab.long_run < 2 * np.abs(moves.to_numpy()).max():
        centre = float(mean.to_numpy().mean())
        heights = centre - tab.long_run, centre + tab.long_run
        traces.append(levels("± long-run volatility", dates, *heights))
    return figure(traces, None, tab.scale)


def value_at_risk_chart(tab: ModelTab) -> Figure | None:
    """Each forecast on the session that it was made for, paired as the backtests pair them."""
    scored = NEXT_RETURN.is_not_null()
    rows = tab.results.forecasts.select(
        date=pl.col("as_of").shift(-1),
        outcome=NEXT_RETURN,
        limit_95=pl.when(scored).then(-pl.col("value_at_risk_95")),
        limit_99=pl.when(scored).then(-pl.col("value_at_risk_99")),
    )
    if not len(drawn := rows["outcome"].is_not_null().arg_true()):
        return None
    rows = rows[drawn[0] : drawn[-1] + 1]
    beyond_99 = rows.filter(pl.col("outcome") < pl.col("limit_99"))
    beyond_95 = rows.filter(pl.col("outcome").is_between("limit_99", "limit_95", closed="left"))
    traces = [
        dots(tab.moves.capitalize(), rows["date"], rows["outcome"], GREY, 3),
        line("VaR 95%", rows["date"], rows["limit_95"], BLUE, 1),
        line("VaR 99%", rows["date"], rows["limit_99"], INK, 1.3),
        dots(
            "Beyond 95% only", beyond_95["date"], beyond_95["outcome"], AMBER, 5, hoverinfo="skip"
        ),
        dots("Beyond 99%", beyond_99["date"], beyond_99["outcome"], RED, 8, hoverinfo="skip"),
    ]
    return figure(traces, None, tab.scale)


def comparison_chart(tabs: Sequence[ModelTab]) -> Figure | None:
    """The published volatility of the models that share the first one's unit."""
    traces: list[Trace] = []
    for place, tab in enumerate(tabs):
        rows, color = tab.results.forecasts, PALETTE[place % len(PALETTE)]
        dash = "solid" if place < 2 else "dot"  # so that a like model does not hide the first
        if tab.unit == tabs[0].unit and rows["volatility"].count() > 1:
            traces += joined(
                [line(tab.model.name, part["as_of"], part["volatility"], color, 1.2, dash)]
                for part in split_at_gaps(rows, "as_of")
            )
    if not traces:
        return None
    return figure(traces, None, tabs[0].scale, showlegend=True, yaxis={"rangemode": "tozero"})


def coefficient_charts(tab: ModelTab) -> dict[str, Figure]:
    """Each term's estimates, by the date of their fit."""
    by_term = {term: tab.results.coefficient_history.filter(term=term) for term in tab.model.terms}
    return {term: _coefficient_chart(term, rows) for term, rows in by_term.items() if len(rows) > 1}


def _coefficient_chart(term: str, rows: pl.DataFrame) -> Figure:
    step = math.ceil(rows.height / MOST_FITS_DRAWN)

    def traces(part: pl.DataFrame) -> list[Trace]:
        part = part[(part.height - 1) % step :: step]
        dates, estimates = part["as_of"], part["estimate"]
        reach = 1.96 * part["robust_std_error"].fill_null(0)
        interval = band("95% interval", dates, estimates - reach, estimates + reach)
        # At a bound there is no error. The band closes there, but must not claim a width of 0.
        return [
            *(edge | {"hovertemplate": "", "hoverinfo": "skip"} for edge in interval),
            line(term, dates, estimates, BLUE),
        ]

    # A few huge errors would flatten the line.
    estimates, errors = rows["estimate"].to_numpy(), rows["robust_std_error"]
    margin = 2.5 * (errors.quantile(0.5) or 0)
    span = [float(estimates.min() - margin), float(estimates.max() + margin)]
    axis = {"range": span} if margin else {}
    drawn = joined(map(traces, split_at_gaps(rows, "as_of")))
    return figure(drawn, None, "Estimate", showlegend=False, yaxis=axis)
