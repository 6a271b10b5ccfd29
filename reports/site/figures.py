"""Plotly figures as plain data. Importing Plotly's Python would cost more than the whole report."""

import html
import textwrap
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reports.site.chart_data import Edge, Precise
from reports.text.formatting import printable

Trace = dict[str, Any]
Figure = dict[str, Any]
Axis = NDArray[Any] | Sequence[Any]
Values = Axis | Precise | Edge

# Variables of report.css, which has a light and a dark value for each.
BLUE, AMBER, RED, GREY, INK, SHADE = "--blue", "--amber", "--red", "--grey", "--ink", "--shade"
PALETTE = (BLUE, AMBER, "--green", "--purple", RED, INK)

FEWEST_DATES = 5  # for a chart of what was published over time

_FEW_POINTS = 20
_LONGEST_GAP = np.timedelta64(45, "D")  # longer than between monthly refits


def label(text: str) -> str:
    """Text that stays text, in short lines. Plotly reads tags in its labels."""
    return "<br>".join(html.escape(row, quote=False) for row in textwrap.wrap(printable(text), 44))


def figure(traces: Iterable[Trace], x: str | None, y: str, **layout: Any) -> Figure:
    """Traces under titled axes; with no title, x is the date. `layout` may add to either axis."""
    data = list(traces)
    across = {"title": {"text": label(x)}} if x else {"type": "date", "hoverformat": "%Y-%m-%d"}
    defaults = {"hovermode": "closest" if x else "x unified", "showlegend": len(data) > 1}
    axes = {
        "xaxis": across | layout.get("xaxis", {}),
        "yaxis": {"title": {"text": label(y)}} | layout.get("yaxis", {}),
    }
    return {"data": data, "layout": defaults | layout | axes}


def line(
    name: str, x: Axis, y: Values, color: str, width: float = 1.5, dash: str = "solid", **more: Any
) -> Trace:
    """A line that breaks at nulls. A short one shows its points, as one alone draws nothing."""
    mode = "lines+markers" if len(x) <= _FEW_POINTS and dash == "solid" else "lines"
    style = {"color": color, "width": width, "dash": dash}
    return {"name": name, "x": x, "y": y, "mode": mode, "line": style} | more


def dots(name: str, x: Axis, y: Values, color: str, size: float = 4, **more: Any) -> Trace:
    """Points."""
    marker = {"color": color, "size": size}
    return {"name": name, "x": x, "y": y, "mode": "markers", "marker": marker} | more


def bars(name: str, x: Axis, y: Values, **more: Any) -> Trace:
    """Bars."""
    return {"name": name, "x": x, "y": y, "type": "bar", "marker": {"color": BLUE}} | more


def band(name: str, x: Axis, low: Values, high: Values, edge: float = 0) -> list[Trace]:
    """The shaded area between two lines."""
    upper = {"showlegend": False, "hovertemplate": "upper: %{y}<extra></extra>"}
    lower = {"fill": "tonexty", "fillcolor": SHADE, "hovertemplate": "lower: %{y}<extra></extra>"}
    return [
        line(name, x, y, BLUE, edge, mode="lines", legendgroup=name) | style
        for y, style in ((high, upper), (low, lower))
    ]


def levels(name: str, x: NDArray[Any], *heights: float) -> Trace:
    """Dashed lines across the chart, whichever period it shows."""
    ys = np.array([y for height in heights for y in (height, height, np.nan)])
    return line(name, x[[0, -1, -1] * len(heights)], ys, INK, 1, "dash", hoverinfo="skip", meta=1)


def unbroken(dates: NDArray[Any]) -> list[slice]:
    """The dates, cut wherever none was published for long: a line across would invent them."""
    cuts = (np.flatnonzero(dates[1:] - dates[:-1] > _LONGEST_GAP) + 1).tolist()
    return [slice(start, stop) for start, stop in pairwise([0, *cuts, len(dates)])]


def joined(pieces: Iterable[list[Trace]]) -> list[Trace]:
    """The same traces for several date ranges, under one legend."""
    return [
        trace | {"legendgroup": trace["name"]} | ({"showlegend": False} if place else {})
        for place, piece in enumerate(pieces)
        for trace in piece
    ]


def dated_line(name: str, dates: NDArray[Any], y: NDArray[Any], *style: Any) -> list[Trace]:
    """A line that breaks where the dates do."""
    return joined([line(name, dates[part], y[part], *style)] for part in unbroken(dates))
