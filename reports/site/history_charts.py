"""A symbol's charts over time."""

import math
from collections.abc import Sequence

import numpy as np

from reports.site.chart_data import Edge, Precise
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
    dated_line,
    dots,
    figure,
    joined,
    label,
    levels,
    line,
    unbroken,
)
from reports.site.model_tab import Columns, ModelTab
from reports.site.statistical_tests import Row

MOST_FITS_DRAWN = 500
_LOG_SCALE_FROM, _MANY_DECADES = 20, 1e4  # the highest price over the lowest
_ALERT_MARKS = {
    "settled": ("Settled alert", AMBER, 7),
    "still frozen": ("Still frozen", RED, 10),
    "awaits a run": ("Decided alert", INK, 10),
    "open": ("Open alert", RED, 10),
}


def price_chart(prices: Columns, alerts: Sequence[Row]) -> Figure | None:
    """The price, with each alert on it or on the last price before."""
    if not len(dates := prices["date"]):
        return None
    # A mix of the two would show steps that never happened.
    adjusted = not np.isnan(prices["adj_close"]).any()
    name, values = (
        ("Adjusted close", prices["adj_close"]) if adjusted else ("Close", prices["close"])
    )
    traces = joined([line(name, dates[p], Precise(values[p]), BLUE)] for p in unbroken(dates))
    for state, (title, color, size) in _ALERT_MARKS.items():
        if own := [alert for alert in alerts if alert["state"] == state]:
            days = np.array([alert["date"] for alert in own], dates.dtype)
            at = (dates.searchsorted(days, "right") - 1).clip(0)
            style = {"color": color, "size": size, "symbol": "diamond"}
            traces.append(
                dots(title, days, Precise(values[at]), color, marker=style)
                | {"text": [label(alert["evidence"]) for alert in own]}
                | {"hovertemplate": "%{text}<extra></extra>"}
            )
    axis = {"hoverformat": ",.7~g"}
    if 0 < _LOG_SCALE_FROM * values.min() < values.max():
        few_decades = values.max() < _MANY_DECADES * values.min()
        scale = {"type": "log"} | ({"dtick": "D2"} if few_decades else {"exponentformat": "e"})
        return figure(traces, None, f"{name}, log scale", yaxis=axis | scale)
    return figure(traces, None, name, yaxis=axis)


def returns_chart(tab: ModelTab) -> Figure | None:
    """The returns that the model saw."""
    if not len(dates := tab.path["date"]):
        return None
    trace = line(tab.moves.capitalize(), dates, tab.path["daily_return"], BLUE, 0.8)
    return figure([trace, *_doubtful(tab)], None, tab.scale)


def bands_chart(tab: ModelTab) -> Figure | None:
    """Returns within their conditional volatility, and the long-run one if it fits the scale."""
    if not len(dates := tab.path["date"]):
        return None
    moves, mean, volatility = (tab.path[name] for name in ("daily_return", "mean", "volatility"))
    low, high = (Edge(mean, volatility, side) for side in (-1, 1))
    traces = [
        line(tab.moves.capitalize(), dates, moves, GREY, 0.7),
        *band("Mean ± conditional volatility", dates, low, high, 1.2),
        line("Mean", dates, mean, AMBER, 1.2),
        *_doubtful(tab),
    ]
    if tab.long_run and tab.long_run < 2 * np.abs(moves).max():
        heights = mean.mean() - tab.long_run, mean.mean() + tab.long_run
        traces.append(levels("± long-run volatility", dates, *heights))
    return figure(traces, None, tab.scale)


def _doubtful(tab: ModelTab) -> list[Trace]:
    dates, moves = (tab.path[name][tab.doubtful] for name in ("date", "daily_return"))
    return [dots("In doubt", dates, moves, RED, 8, hoverinfo="skip")] if len(dates) else []


def value_at_risk_chart(tab: ModelTab) -> Figure | None:
    """Each forecast on the session that it was made for, paired as the backtests pair them."""
    rows = tab.forecasts
    scored = ~np.isnan(rows["outcome"])
    if not len(drawn := np.flatnonzero(scored)):
        return None
    span = slice(drawn[0], drawn[-1] + 1)
    dates, outcomes = rows["as_of"][1:][span], rows["outcome"][span]
    at_95, at_99 = (np.where(scored, -rows[f"value_at_risk_{n}"], np.nan)[span] for n in (95, 99))
    beyond_99, only_95 = outcomes < at_99, (at_99 <= outcomes) & (outcomes < at_95)
    traces = [
        dots(tab.moves.capitalize(), dates, outcomes, GREY, 3),
        line("VaR 95%", dates, at_95, BLUE, 1),
        line("VaR 99%", dates, at_99, INK, 1.3),
        dots("Beyond 95% only", dates[only_95], outcomes[only_95], AMBER, 5, hoverinfo="skip"),
        dots("Beyond 99%", dates[beyond_99], outcomes[beyond_99], RED, 8, hoverinfo="skip"),
    ]
    return figure(traces, None, tab.scale)


def comparison_chart(tabs: Sequence[ModelTab]) -> Figure | None:
    """The published volatility of the models that share the first one's unit."""
    traces: list[Trace] = []
    for place, tab in enumerate(tabs):
        dates, volatility = tab.forecasts["as_of"], tab.forecasts["volatility"]
        dash = "solid" if place < 2 else "dot"  # so that a like model does not hide the first
        if tab.unit == tabs[0].unit and np.isfinite(volatility).sum() > 1:
            color = PALETTE[place % len(PALETTE)]
            traces += dated_line(tab.model.name, dates, volatility, color, 1.2, dash)
    if not traces:
        return None
    return figure(traces, None, tabs[0].scale, showlegend=True, yaxis={"rangemode": "tozero"})


def coefficient_charts(tab: ModelTab) -> dict[str, Figure]:
    """Each term's estimates, by the date of their fit."""
    return {
        term: _coefficient_chart(term, rows)
        for term, rows in tab.estimates.items()
        if len(rows["as_of"]) > 1
    }


def _coefficient_chart(term: str, rows: Columns) -> Figure:
    dates, estimates, errors = rows["as_of"], rows["estimate"], rows["robust_std_error"]
    known, step = ~np.isnan(errors), math.ceil(len(dates) / MOST_FITS_DRAWN)
    reach = np.where(known, 1.96 * errors, 0)

    def traces(part: slice) -> list[Trace]:
        kept = slice(part.start + (part.stop - part.start - 1) % step, part.stop, step)
        centre = Precise(estimates[kept])
        low, high = (Edge(centre, reach[kept], side) for side in (-1, 1))
        interval = band("95% interval", dates[kept], low, high)
        # At a bound there is no error. The band closes there, but must not claim a width of 0.
        return [
            *(edge | {"hovertemplate": "", "hoverinfo": "skip"} for edge in interval),
            line(term, dates[kept], centre, BLUE),
        ]

    # A few huge errors would flatten the line.
    margin = 2.5 * np.sort(errors[known])[known.sum() // 2] if known.any() else 0
    span = Precise(np.array([estimates.min() - margin, estimates.max() + margin]))
    axis = {"range": span} if margin else {}
    drawn = joined(map(traces, unbroken(dates)))
    return figure(drawn, None, "Estimate", showlegend=False, yaxis=axis)
