"""Filtered historical simulation (Barone-Adesi, Giannopoulos and Vosper, 1999).

A scenario is one past session's standardised shocks, of all symbols together, times today's
forecast volatilities. No covariance matrix is formed.
"""

from dataclasses import dataclass

import numpy as np

from schemas.settings.model import Model
from volatility.arrays import Floats, Ints, Residuals
from volatility.forecasts.tail_risk import TAIL_WINDOW, allowance_of, empirical_tails
from volatility.formulas.outcomes import LOSSES
from volatility.models.distributions import LEVELS, SHORTFALL
from volatility.portfolios import calendars
from volatility.portfolios.book_filter import scenario_scales
from volatility.portfolios.exposures import Exposures
from volatility.portfolios.overshoot import overshoot_factor
from volatility.portfolios.paths import Paths, as_log
from volatility.portfolios.scenarios import fill_gaps

_DAYS_BACK = 2 * TAIL_WINDOW  # that hold the scenarios, with weekends and holidays
_LARGEST_RISE = np.log(1e6)
_EWMA_WEIGHTS = 0.94 ** np.arange(100)[::-1]


@dataclass(frozen=True)
class Risk:
    """A book's next session, in money."""

    figures: dict[str, float]  # by column of `portfolio_forecasts`
    volatilities: Floats  # each position's contribution
    shortfalls: Floats


def simulate(
    model: Model, book: Exposures, paths: Paths, mean: Floats, volatility: Floats, day: int
) -> Risk | None:
    """The risk, from each factor's path and its forecast in percent; None with no scenario."""
    if not len(book.values):
        nothing = dict.fromkeys(("volatility", "ewma_volatility", *LOSSES), 0.0)
        return Risk(nothing, book.values, book.values)
    weeks = calendars.trading_weeks(paths, day)
    week = calendars.book_week(weeks[book.is_held])
    ahead = calendars.sessions_ahead(weeks, week, day)
    mean, volatility = mean * ahead, volatility * np.sqrt(ahead)
    exposures = book.by_factor(book.values) * volatility / 100
    sizes = book.by_factor(np.abs(book.values), signed=False) * volatility
    sessions = calendars.shared_sessions(paths, sizes, week, day - _DAYS_BACK, day)
    if not len(sessions):
        return None
    edges = calendars.period_edges(sessions, TAIL_WINDOW)
    shocks = paths.shocks_on(edges)
    fill_gaps(shocks, exposures)
    past = _past_exposures(book, paths, edges, volatility)
    scales = scenario_scales(shocks, exposures) * overshoot_factor(shocks, past)
    total, volatilities = _volatility(book, shocks, scales, volatility / 100)
    # No correlation takes a book's volatility above the sum of its symbols' own.
    if total > (undiversified := float(np.abs(exposures).sum())):
        share = undiversified / total
        total, volatilities, scales = undiversified, volatilities * share, scales * share

    shocks *= volatility[:, None]
    shocks += mean[:, None]
    returns = book.by_position(as_log(shocks, model.returns))
    np.expm1(returns.clip(max=_LARGEST_RISE, out=returns), out=returns)
    # The scales are the book's, and say nothing of one symbol's moves. In logs they would compound.
    drifts = book.by_position(mean / 100)
    returns *= scales
    returns += np.outer(drifts, 1 - scales)
    returns.clip(min=-1, out=returns)
    # A symbol's allowance is for what its own fit has missed, which averages out over many.
    concentration = np.sum(exposures**2) / (undiversified**2 or 1)
    allowance = 1 - (1 - allowance_of(model)) * concentration
    losses, shortfalls = _tail(book.values, returns, drifts, volatilities, allowance)
    figures = {"volatility": total, "n_scenarios": len(edges) - 1} | losses
    figures["ewma_volatility"] = _riskmetrics(book, paths, sessions)
    return Risk(figures, volatilities, shortfalls)


def _past_exposures(book: Exposures, paths: Paths, edges: Ints, volatility: Floats) -> Floats:
    """Factor x scenario: today's value times the volatility then, or today's in a gap."""
    exposures = paths.volatilities_on(edges)
    np.copyto(exposures, volatility[:, None], where=np.isnan(exposures))
    exposures *= book.by_factor(book.values)[:, None] / 100
    return exposures


def _volatility(
    book: Exposures, shocks: Floats, scales: Floats, volatility: Floats
) -> tuple[float, Floats]:
    """The total and Euler's contributions. The shocks give only the correlations."""
    spread = np.sqrt(np.einsum("ij,ij->i", shocks, shocks) / len(scales))
    per_shock = volatility / np.where(spread > 0, spread, 1)
    pnl = (book.by_factor(book.values) * per_shock) @ shocks * scales
    total = float(np.sqrt(np.mean(pnl**2)))
    marginal = per_shock * (shocks @ (pnl * scales)) / len(scales) / (total or 1)
    return total, book.values * book.by_position(marginal)


def _tail(
    values: Floats, returns: Floats, drifts: Floats, volatilities: Floats, allowance: float
) -> tuple[dict[str, float], Floats]:
    """VaR and ES by the symbols' own rule, and each position's part of the ES."""
    pnl, expected, volatility = values @ returns, values @ drifts, volatilities.sum()
    shocks = Residuals((pnl - expected) / (volatility or 1), pnl, np.array([0, len(pnl)]))
    tails = empirical_tails(shocks, allowance)[0]
    count = max(int(allowance * LEVELS[SHORTFALL] * (len(pnl) + 1)), 1)
    worst = returns[:, np.argsort(pnl, kind="stable")[:count]]
    parts = -values * worst.mean(axis=1)
    # That rule stops at so many deviations, which a short's loss outgrows as its price compounds.
    # Out there the ES is a mean of logs, as a symbol's is, or one scenario would decide it.
    shortfall = min(parts.sum(), values @ (1 - np.prod((1 + worst) ** (1 / count), axis=1)))
    seen = np.append(-np.quantile(pnl, allowance * np.array(LEVELS), method="weibull"), shortfall)
    moves = drifts + np.outer(tails, volatilities / np.where(values, values, 1))
    compounded = -np.expm1(moves.clip(max=_LARGEST_RISE)) @ values
    losses = np.maximum(-expected - volatility * tails, np.minimum(seen, compounded))
    # What the floor on a short history adds, or the stop takes, is shared out by size.
    sizes = np.abs(parts) if parts.any() else np.abs(values)
    parts += (losses[-1] - parts.sum()) * sizes / sizes.sum()
    return dict(zip(LOSSES, losses.tolist(), strict=True)), parts


def _riskmetrics(book: Exposures, paths: Paths, sessions: Ints) -> float:
    """The EWMA of what today's positions would have made, which equals the covariance form."""
    moves = paths.returns_on(calendars.period_edges(sessions, len(_EWMA_WEIGHTS)))
    pnl = book.by_factor(book.values) @ np.nan_to_num(moves, copy=False)
    return float(np.sqrt(np.average(pnl**2, weights=_EWMA_WEIGHTS[-len(pnl) :])))
