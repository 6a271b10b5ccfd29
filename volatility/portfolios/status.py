"""A portfolio's `status` and `reason`, from those of its positions."""

import numpy as np
import polars as pl

from schemas.tables.forecasts import STATUSES
from volatility.arrays import Floats, Ints
from volatility.forecasts.forecasting import MATERIAL_SHARE

STALE, UNAVAILABLE = STATUSES.index("stale"), STATUSES.index("unavailable")

_MOST_MISSING = 0.5
_NAMED = 3  # positions in a reason


def book_status(
    symbols: pl.Series, statuses: Ints, values: Floats, volatility: Floats
) -> dict[str, str | float | None]:
    """`status`, `reason` and `missing_share`; `statuses` are places in STATUSES, worst last.

    Any position without a forecast counts. Others do where, with those that are worse off, they
    make up a material share of the gross value or of the positions' own volatilities.
    """
    sizes = np.abs(values)
    known = np.isfinite(sizes)
    sizes[~known] = sizes[known].mean() if known.any() else 1  # an unpriced one is taken as average
    shares, risks = sizes / (sizes.sum() or 1), np.nan_to_num(sizes * volatility)
    missing = float(shares[statuses == UNAVAILABLE].sum())
    for worst in np.unique(statuses[statuses > 0])[::-1]:
        own, status, cause = statuses >= worst, STATUSES[worst], f"{STATUSES[worst]}_positions"
        share = shares[own].sum()
        if worst == UNAVAILABLE:
            status, cause = status if missing > _MOST_MISSING else "suspect", "no_forecast"
        elif share <= MATERIAL_SHARE and risks[own].sum() <= MATERIAL_SHARE * risks.sum():
            continue
        largest = np.flatnonzero(own)[np.argsort(-shares[own], kind="stable")]
        names = ", ".join(symbols.gather(largest[:_NAMED]))
        more = f" and {len(largest) - _NAMED:,} more" * (len(largest) > _NAMED)
        reason = f"{cause}: {share:.1%} of the book ({names}{more})"
        return {"status": status, "reason": reason, "missing_share": missing}
    return {"status": "ok", "reason": None, "missing_share": missing}
