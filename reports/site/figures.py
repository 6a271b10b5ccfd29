"""Plotly figures as plain data. Importing Plotly's Python would cost more than the whole report."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Trace = dict[str, Any]
Figure = dict[str, Any]
Values = pl.Series | NDArray[Any] | Sequence[Any]

BLUE, AMBER, RED, GREY, INK = "#24608f", "#c47f17", "#b8352e", "#a3adb9", "#39434f"
SHADE = "rgba(36,96,143,0.16)"
PALETTE = (BLUE, AMBER, "#2f8467", "#8757a3", RED, INK)

_FEW_POINTS = 20
_LONGEST_GAP = timedelta(days=45)  # longer than between monthly refits


def figure(traces: Iterable[Trace], x: str | None, y: str | None, **layout: Any) -> Figure:
    """Traces under titled axes; with no title, x is the date. `layout` may add to either axis."""
    data, previous = list(traces), None
    for trace in data:
        if trace["x"] == previous:
            del trace["x"]  # charts.js gives it the one before
        else:
            previous = trace["x"]
    across = {"title": {"text": x}} if x else {"type": "date", "hoverformat": "%Y-%m-%d"}
    defaults = {"hovermode": "closest" if x else "x unified", "showlegend": len(data) > 1}
    axes = {
        "xaxis": across | layout.get("xaxis", {}),
        "yaxis": {"title": {"text": y}} | layout.get("yaxis", {}),
    }
    return {"data": data, "layout": defaults | layout | axes}


def line(
    name: str,
    x: Values,
    y: Values,
    color: str,
    width: float = 1.5,
    dash: str = "solid",
    **more: Any,
) -> Trace:
    """A line that breaks at nulls. A short one shows its points, as one alone draws nothing."""
    mode = "lines+markers" if len(x) <= _FEW_POINTS and dash == "solid" else "lines"
    style = {"color": color, "width": width, "dash": dash}
    return _trace(name, x, y, mode=mode, line=style, marker={"size": 5}) | more


def dots(name: str, x: Values, y: Values, color: str, size: float = 4, **more: Any) -> Trace:
    """Points."""
    return _trace(name, x, y, mode="markers", marker={"color": color, "size": size}) | more


def bars(name: str, x: Values, y: Values, **more: Any) -> Trace:
    """Bars."""
    return _trace(name, x, y, type="bar", marker={"color": BLUE}) | more


def band(name: str, x: Values, low: Values, high: Values, edge: float = 0) -> list[Trace]:
    """The shaded area between two lines."""
    upper = {"showlegend": False, "hovertemplate": "upper: %{y}<extra></extra>"}
    lower = {"fill": "tonexty", "fillcolor": SHADE, "hovertemplate": "lower: %{y}<extra></extra>"}
    return [
        line(name, x, y, BLUE, edge, mode="lines", legendgroup=name) | style
        for y, style in ((high, upper), (low, lower))
    ]


def levels(name: str, x: Values, *heights: float) -> Trace:
    """Dashed lines across the chart."""
    ends = [x[0], x[-1], None] * len(heights)
    ys = [y for height in heights for y in (height, height, None)]
    return line(name, ends, ys, INK, 1, "dash", hoverinfo="skip")


def split_at_gaps(rows: pl.DataFrame, date: str) -> list[pl.DataFrame]:
    """Dated rows, cut wherever none was published for long: a line across would invent them."""
    cuts = (np.flatnonzero(np.diff(rows[date].to_numpy()) > _LONGEST_GAP) + 1).tolist()
    return [rows[start:stop] for start, stop in zip([0, *cuts], [*cuts, len(rows)], strict=True)]


def joined(pieces: Iterable[list[Trace]]) -> list[Trace]:
    """The same traces for several date ranges, under one legend."""
    return [
        trace | {"legendgroup": trace["name"]} | ({"showlegend": False} if place else {})
        for place, piece in enumerate(pieces)
        for trace in piece
    ]


def _trace(name: str, x: Values, y: Values, **style: Any) -> Trace:
    return {"name": name, "x": _listed(x), "y": _listed(y)} | style


def _listed(values: Values) -> list[Any]:
    series = pl.Series(values)
    if series.dtype.is_float():
        return series.round_sig_figs(7).fill_nan(None).to_list()
    return (series.cast(pl.String) if series.dtype == pl.Date else series).to_list()
