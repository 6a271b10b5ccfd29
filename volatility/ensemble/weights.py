"""The shipped weights, which benchmarks/train_ensemble.py writes. Reports read them too."""

from functools import cache
from pathlib import Path

import polars as pl

from volatility.arrays import HORIZONS, Floats

GJR_SHARE = 1 / 3  # of the next session's variance

# A number in a name is a half-life in sessions.
HISTORY_TERMS = (
    *("constant", "range_1", "range_8", "absolute_64", "trend_16", "absolute_trend_16"),
    *("range_ratio", "turnover", "market_absolute_2", "market_trend_4"),
)
SEASONAL_TERMS = ("earnings", "weekday", "days_closed")
TERMS = (*HISTORY_TERMS, *SEASONAL_TERMS)

# Each combination of the optional inputs has weights of its own. A variant is a sum of these.
RANGE, VOLUME, MARKET = 1, 2, 4
VARIANTS = tuple(
    "close"
    + "+range" * bool(variant & RANGE)
    + "+volume" * bool(variant & VOLUME)
    + "+market" * bool(variant & MARKET)
    for variant in range(8)
)
# Span i is the sessions after SPAN_ENDS[i], up to SPAN_ENDS[i + 1].
SPAN_ENDS = (1, *HORIZONS)
SPAN_TERMS = ("carry", "earnings")

WEIGHTS_FILE = Path(__file__).with_name("weights.csv")
SPAN_WEIGHTS_FILE = Path(__file__).with_name("span_weights.csv")


@cache
def next_session_weights() -> Floats:
    """Variant x term."""
    return pl.read_csv(WEIGHTS_FILE.read_bytes()).select(VARIANTS).to_numpy().T.copy()


@cache
def span_weights() -> Floats:
    """Span x its terms."""
    return pl.read_csv(SPAN_WEIGHTS_FILE.read_bytes()).select(SPAN_TERMS).to_numpy()
