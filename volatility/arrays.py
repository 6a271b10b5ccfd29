"""The array shapes that screening, engines and diagnostics pass to each other."""

from dataclasses import dataclass, fields, replace
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Days = NDArray[np.int32]  # days since 1970-01-01, as polars stores a date
Flags = NDArray[np.bool_]

HORIZONS = (5, 10, 21, 63, 252)

_Scalar = TypeVar("_Scalar", bound=np.generic)


@dataclass(frozen=True)
class Windows:
    """Runs of returns, oldest first: window i is values[start[i]:stop[i]]. They may overlap."""

    values: Floats
    days: Days  # beside values
    start: Ints
    stop: Ints
    # For an ADL mean, beside values: the regressor at each of x_lags, with no gap inside a window.
    regressors: Floats | None = None
    # For an ADL mean, by window: the same for the next session; NaN where not yet known.
    next_regressors: Floats | None = None

    def __len__(self) -> int:
        return len(self.start)

    @property
    def lengths(self) -> Ints:
        """Returns in each window."""
        return self.stop - self.start

    def take(self, which: Ints | Flags | slice) -> Self:
        """Some of the windows, over the same values."""
        ahead = None if self.next_regressors is None else self.next_regressors[which]
        return replace(self, start=self.start[which], stop=self.stop[which], next_regressors=ahead)

    def last(self, count: int) -> Self:
        """Each window's newest `count` returns; all of them for 0."""
        return replace(self, start=np.maximum(self.start, self.stop - count)) if count else self

    @property
    def first_days(self) -> Days:
        """The date of each window's oldest return; arbitrary for an empty window."""
        return _at(self.days, self.start)

    @property
    def last_days(self) -> Days:
        """The date of each window's newest return; arbitrary for an empty window."""
        return _at(self.days, self.stop - 1)

    @property
    def last_values(self) -> Floats:
        """Each window's newest return; arbitrary for an empty window."""
        return _at(self.values, self.stop - 1)

    def end_to_end(self, array: NDArray[_Scalar]) -> NDArray[_Scalar]:
        """Every window's stretch of an array that lies beside the values."""
        stretches = map(slice, self.start.tolist(), self.stop.tolist())
        return np.concatenate([array[:0], *map(array.__getitem__, stretches)])

    def since(self, first_days: Days) -> Self:
        """Each window's returns from a date of its own, found by bisection."""
        low, high = self.start, self.stop
        while (searching := low < high).any():
            middle = (low + high) // 2
            early = searching & (_at(self.days, middle) < first_days)
            low, high = np.where(early, middle + 1, low), np.where(early, high, middle)
        return replace(self, start=low)


def _at(array: NDArray[_Scalar], positions: Ints) -> NDArray[_Scalar]:
    return (
        array.take(positions, mode="clip") if len(array) else np.zeros(len(positions), array.dtype)
    )


def spread(starts: Ints, counts: Ints) -> Ints:
    """The ranges starts[i] ... starts[i] + counts[i] - 1, end to end."""
    offsets = np.cumsum(counts) - counts
    positions: Ints = np.repeat(starts - offsets, counts) + np.arange(counts.sum())
    return positions


@dataclass(frozen=True)
class Estimates:
    """One fit per window, in the units of the returns. NaN marks what could not be computed."""

    terms: tuple[str, ...]
    values: Floats  # window x term
    std_errors: Floats  # window x term, from the Hessian
    robust_std_errors: Floats  # window x term, from the sandwich
    nyblom: Floats  # window x (term + 1): Nyblom's statistic for each term, then the joint one
    log_likelihood: Floats
    n_obs: Ints
    presample: Floats  # what the squared shock and the variance equal before the first return
    converged: Flags  # the first-order conditions hold
    by_arch: Flags

    def take(self, which: Ints | Flags | slice) -> Self:
        """Some of the fits."""
        arrays = {field.name: getattr(self, field.name)[which] for field in fields(self)[1:]}
        return replace(self, **arrays)


@dataclass(frozen=True)
class Residuals:
    """Filtered paths, end to end: window i's is [bounds[i]:bounds[i + 1]].

    A path ends at its window's last return. It is shorter than its window where the mean
    equation uses up the first values.
    """

    standardized: Floats
    volatility: Floats
    bounds: Ints


@dataclass(frozen=True)
class Projection:
    """What follows each window."""

    mean: Floats  # next session; NaN where it needs a regressor that is not yet known
    volatility: Floats  # next session
    horizon_volatility: Floats  # window x HORIZONS, of the cumulative return
