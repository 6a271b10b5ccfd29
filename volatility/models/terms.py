"""A fit's coefficients by their part in the equations."""

from dataclasses import dataclass
from functools import cache
from string import digits

import numpy as np

from volatility.arrays import Estimates, Floats, Ints


@dataclass(frozen=True)
class TermValues:
    """One fit's values, or many fits' (window x term)."""

    terms: tuple[str, ...]
    values: Floats

    def lags(self, stem: str) -> Floats:
        """The terms such as alpha1, alpha2 along the last axis, which is empty if there is none."""
        return self.values.take(positions(self.terms, stem), axis=-1)

    def total(self, stem: str) -> Floats:
        """Their sum; so also a lone term such as mu, and 0 where the model has none."""
        return np.asarray(self.lags(stem).sum(axis=-1))


@cache
def positions(terms: tuple[str, ...], *stems: str) -> Ints:
    """Where the terms with these stems are."""
    return np.flatnonzero([term.rstrip(digits) in stems for term in terms])


def blank_estimates(terms: tuple[str, ...], n_obs: Ints, *, by_arch: bool) -> Estimates:
    """Fits of which nothing is known yet."""
    count = len(n_obs)
    return Estimates(
        terms=terms,
        values=np.full((count, len(terms)), np.nan),
        std_errors=np.full((count, len(terms)), np.nan),
        robust_std_errors=np.full((count, len(terms)), np.nan),
        nyblom=np.full((count, len(terms) + 1), np.nan),
        log_likelihood=np.full(count, np.nan),
        n_obs=n_obs,
        presample=np.full(count, np.nan),
        converged=np.zeros(count, dtype=np.bool_),
        by_arch=np.full(count, by_arch),
    )
