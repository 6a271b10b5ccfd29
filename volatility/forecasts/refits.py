"""Estimation at the refit dates, and each fit's residual tests and tails."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from schemas.settings.model import Model
from volatility.arrays import Days, Estimates, Flags, Floats, Ints, Windows
from volatility.diagnostics import DiagnosticResults, diagnose, residual_statistics
from volatility.forecasts.filters import residuals
from volatility.forecasts.samples import Samples
from volatility.forecasts.tail_risk import allowance_of, empirical_tails
from volatility.models import estimate, tail_quantiles

_CACHED_VALUES = 160_000  # residuals handled at a time, so that they stay in the CPU's cache


@dataclass(frozen=True)
class Fitted:
    """The attempted fits, by their rows."""

    rows: Ints
    published: Flags
    estimates: Estimates
    first_days: Days
    unsettled: Flags  # the fit left out a move that may be real
    with_moves: Estimates  # those fits, made again with such moves
    tails: Floats  # of the standardised shock, then of its negative; only for the diagnosed fits
    diagnosed: Flags
    diagnostics: DiagnosticResults | None  # of the diagnosed fits, in order

    def find(self, rows: Ints) -> Ints:
        """The fit at each row; -1 where none was attempted."""
        return np.where(np.isin(rows, self.rows), self.rows.searchsorted(rows), -1)


def fit_at(model: Model, samples: Samples, refit_rows: Ints, published: Ints) -> Fitted:
    """Fit at the rows that have enough returns, and diagnose the fits that will be published."""
    series = samples.modelled.take(samples.rows.searchsorted(refit_rows))
    windows = series.sample.last(model.window)
    enough = windows.lengths >= model.min_observations
    rows, windows = refit_rows[enough], windows.take(enough)
    estimates = estimate(model.fitted, windows)
    paths = series.path.take(enough).since(windows.first_days)
    unsettled = paths.lengths > windows.lengths
    with_moves = estimate(model.fitted, paths.take(unsettled))
    shown = np.isin(rows, published)
    diagnosed = shown & np.isfinite(estimates.values).all(axis=1)
    tails, statistics = np.full((len(rows), 8), np.nan), []
    for chunk in chunks(np.flatnonzero(diagnosed), windows):
        fits = estimates.take(chunk)
        shocks = residuals(model, fits, windows.take(chunk))
        statistics.append(residual_statistics(shocks))
        if model.quantiles == "empirical":
            tails[chunk] = empirical_tails(shocks, allowance_of(model), sides=2)
        else:
            skew = np.array(fits.terms) == "skew"
            negated = replace(fits, values=np.where(skew, -fits.values, fits.values))
            tails[chunk] = np.hstack([tail_quantiles(model.fitted, f) for f in (fits, negated)])
    return Fitted(
        rows,
        shown,
        estimates,
        windows.first_days,
        unsettled,
        with_moves,
        tails,
        diagnosed,
        diagnose(np.vstack(statistics), estimates.take(diagnosed)) if statistics else None,
    )


def chunks(which: Ints, windows: Windows) -> Iterator[Ints]:
    """`which` of the windows, a few at a time."""
    size = max(8, _CACHED_VALUES // int(windows.lengths.max(initial=1)) // 8 * 8)
    for start in range(0, len(which), size):
        yield which[start : start + size]
