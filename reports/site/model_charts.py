"""Charts of a model: what it forecasts, and what it leaves unexplained."""

import math

import numpy as np

from reports.site.figures import BLUE, INK, Figure, bars, dots, figure, levels, line
from reports.site.model_tab import ModelTab
from volatility.arrays import HORIZONS, Ints
from volatility.formulas.autocorrelation import autocorrelations
from volatility.formulas.news_impact import news_impact
from volatility.formulas.quantiles import quantiles

FEWEST_RETURNS = 30  # for a chart or a test of their distribution

_HORIZONS = {1: "volatility"} | {n: f"volatility_{n}d" for n in HORIZONS}
_LAGS = 25
_LARGEST_SHOCK = 5  # volatilities
_QQ_TAIL, _QQ_MIDDLE = 100, 200  # points


def term_structure_chart(tab: ModelTab) -> Figure | None:
    """Each horizon's volatility per session, so that the horizons compare."""
    known = {n: tab.latest[name] for n, name in _HORIZONS.items() if tab.latest[name] is not None}
    if not known:
        return None
    horizons, totals = np.array(list(known)), np.array(list(known.values()))
    per_session = totals / np.sqrt(horizons)
    hover = "%{y} a session<br>%{customdata} over all %{x}<extra></extra>"
    traces = [
        line("Forecast", horizons, per_session, BLUE, 2)
        | {"customdata": totals, "hovertemplate": hover}
    ]
    if tab.sums_shocks and tab.long_run and tab.long_run < 4 * per_session.max():
        traces.append(levels("Long run", horizons, tab.long_run))
    return figure(
        traces,
        "Horizon, sessions",
        f"Volatility, {tab.scale}",
        showlegend=True,
        xaxis={"type": "log", "tickvals": list(known)},
        yaxis={"rangemode": "tozero"},
    )


def news_impact_chart(tab: ModelTab) -> Figure | None:
    """What the next session's shock would do to the volatility after it."""
    # The ensemble responds to the range and volume too, and a clipped forecast to EWMA.
    if (
        not tab.used_fit
        or tab.is_ensemble
        or tab.latest["reason"] in ("unresponsive", "implausible")
    ):
        return None
    volatility = tab.latest["volatility"]
    shocks = volatility * np.linspace(-_LARGEST_SHOCK, _LARGEST_SHOCK, 101)
    variances = news_impact(tab.model, tab.by_term, volatility * volatility, shocks)
    hover = "%{y} after a shock of %{x}<extra></extra>"
    traces = [
        line("After the shock", shocks, np.sqrt(variances), BLUE, 2, hovertemplate=hover),
        levels("Now", shocks, volatility),
    ]
    across = f"Shock, {tab.unit or tab.scale}"
    return figure(traces, across, f"Volatility, {tab.scale}", yaxis={"rangemode": "tozero"})


def autocorrelation_charts(tab: ModelTab) -> dict[str, Figure]:
    """Before and after the model, on one scale."""
    moves, residuals = tab.returns, tab.residuals
    if len(residuals) < FEWEST_RETURNS:
        return {}
    series = {
        tab.moves.capitalize(): moves,
        "Standardised residuals": residuals,
        f"Squared {tab.moves}": moves**2,
        "Squared standardised residuals": residuals**2,
    }
    lags = np.arange(1, min(_LAGS, len(residuals) // 4) + 1)
    found = {title: autocorrelations(values, len(lags)) for title, values in series.items()}
    noise = 1.96 / math.sqrt(len(moves))
    extremes = np.concatenate([*found.values(), [-noise, noise]])
    span = 1.15 * np.array([extremes.min(), extremes.max()])
    hover = "%{y} at lag %{x}<extra></extra>"
    return {
        title: figure(
            [
                bars(title, lags, values, width=0.55, hovertemplate=hover),
                levels("95% band", np.array([0, len(lags) + 1]), -noise, noise),
            ],
            "Lag, sessions",
            "Autocorrelation",
            showlegend=False,
            yaxis={"range": span},
        )
        for title, values in found.items()
    }


def qq_chart(tab: ModelTab) -> Figure | None:
    """The residuals against the distribution that was fitted to them, or else the normal."""
    if (count := len(tab.residuals)) < FEWEST_RETURNS:
        return None
    distribution = tab.model.distribution if tab.used_fit else "normal"
    ranks, estimates = qq_ranks(count), tab.by_term
    shape = (estimates.get(term, 0.0) for term in ("shape", "skew"))
    expected = quantiles(distribution, (ranks + 0.5) / count, *shape)
    observed = np.sort(tab.residuals)[ranks]
    hover = "%{y} where %{x} is expected<extra></extra>"
    traces = [
        line(
            "A perfect fit", expected[[0, -1]], expected[[0, -1]], INK, 1, "dash", hoverinfo="skip"
        ),
        dots("Residuals", expected, observed, BLUE, hovertemplate=hover),
    ]
    reference = "normal" if distribution == "normal" else "fitted"
    across = f"Quantile of the {reference} distribution"
    return figure(traces, across, "Standardised residual", showlegend=False)


def qq_ranks(count: int) -> Ints:
    """The order statistics to draw: every one in the tails, and enough of the middle."""
    ranks = np.arange(count)
    outer = np.minimum(ranks, ranks[::-1]) < _QQ_TAIL
    return np.flatnonzero(outer | (ranks % math.ceil(count / _QQ_MIDDLE) == 0))
