"""The tests, from sums over scored forecasts. Each works on many symbols at once."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from volatility.arrays import Floats
from volatility.backtests.scoring import LOSS_SUMS, NEWEY_WEST_LAGS, SIDE_SUMS
from volatility.formulas.outcomes import SCORED_HORIZONS, SIDES, fewest_to_compare

Sums = Mapping[str, Floats]
# A measure, a test, and that test's columns of `backtests`; NaN stands for NULL, and `zone` is a
# position in ZONES.
Result = tuple[str, str, dict[str, NDArray[Any]]]

ZONES = ("green", "yellow", "red")
_ZONE_STARTS = (0.95, 0.9999)  # cumulative probabilities, from the Basel Committee (1996)
_TAIL = 0.025
_ROUNDING = 1e-9


def run_tests(sums: Sums) -> list[Result]:
    """Every test of every measure."""
    with np.errstate(all="ignore"):
        return [
            *(result for side in SIDES for result in _of_side(sums, side)),
            *map(partial(_diebold_mariano, sums), SCORED_HORIZONS, NEWEY_WEST_LAGS),
        ]


def _of_side(sums: Sums, side: str) -> Iterator[Result]:
    own = {name: sums[side + name] for name in SIDE_SUMS}
    limits = *_value_at_risk(own, "95", 0.05), *_value_at_risk(own, "99", 0.01)
    for measure, test, columns in (*limits, *_expected_shortfall(own)):
        yield side + measure, test, columns


def _value_at_risk(sums: Sums, level: str, rate: float) -> Iterator[Result]:
    measure, n, breaches = f"value_at_risk_{level}", sums["scored"], sums[f"breaches_{level}"]
    counts = {"n_obs": n, "breaches": breaches, "expected_breaches": rate * n}

    coverage = _likelihood_ratio(breaches, n, rate)
    entries, exits, repeats = (sums[f"{step}_{level}"] for step in ("entries", "exits", "repeats"))
    pooled, after_breach = (entries + repeats) / sums["pairs"], exits + repeats
    independence = _likelihood_ratio(repeats, after_breach, pooled)
    independence += _likelihood_ratio(entries, sums["pairs"] - after_breach, pooled)
    independence[sums["pairs"] == 0] = np.nan
    for test, statistic, freedom in (
        ("kupiec", coverage, 1),
        ("christoffersen_independence", independence, 1),
        ("christoffersen_conditional_coverage", coverage + independence, 2),
    ):
        p_value = special.chdtrc(freedom, statistic)
        yield measure, test, counts | {"statistic": statistic, "p_value": p_value}

    at_most = special.bdtr(breaches, n.astype(np.int64), rate)
    at_least = special.bdtrc(breaches - 1, n.astype(np.int64), rate)
    # In a handful of sessions even no breach at all has a cumulative probability above 95%.
    zone = np.where(breaches > 0, np.digitize(at_most, _ZONE_STARTS), 0)
    light = {"statistic": at_most, "p_value": at_least, "zone": zone}
    yield measure, "traffic_light", counts | light


def _likelihood_ratio(hits: Floats, trials: Floats, rate: Floats | float) -> Floats:
    """Twice the binomial log-likelihood at the observed rate, less that at `rate`."""
    misses = special.rel_entr(trials - hits, trials * (1 - rate))
    ratio: Floats = np.maximum(2 * (special.rel_entr(hits, trials * rate) + misses), 0)
    return ratio


def _expected_shortfall(sums: Sums) -> Iterator[Result]:
    """Two one-sided tests for understated risk. A breach's multiple should average 1."""
    measure, n, breaches = "expected_shortfall_975", sums["tail_scored"], sums["tail_breaches"]
    total, expected = sums["tail_sum"], _TAIL * n
    counts = {"n_obs": n, "breaches": breaches, "expected_breaches": expected}
    mean = total / breaches
    variance = (sums["tail_squares"] - total * mean) / (breaches - 1)
    varies = (breaches > 1) & (variance > _ROUNDING * mean**2)

    # Under the null the total is a binomial number of multiples with mean 1. A gamma with its mean
    # and variance keeps the skew that a normal would lose.
    scale = 1 - _TAIL + np.where(varies, variance / mean**2, 0)
    p_value = special.gammaincc(expected / scale, np.maximum(total, 0) / scale)
    z2 = 1 - total / expected
    yield measure, "acerbi_szekely", counts | {"statistic": z2, "p_value": p_value}

    t = np.where(varies, (mean - 1) / np.sqrt(variance / breaches), np.nan)
    p_value = special.stdtr(breaches - 1, -t)
    yield measure, "mcneil_frey", counts | {"statistic": t, "p_value": p_value}


def _diebold_mariano(sums: Sums, sessions: int, lags: int) -> Result:
    suffix = SCORED_HORIZONS[sessions]
    n, total, ewma_total, products, gap_sums, weights = (sums[name + suffix] for name in LOSS_SUMS)
    qlike, ewma_qlike = total / n, ewma_total / n
    gap = qlike - ewma_qlike
    variance = (products - gap * gap_sums + gap**2 * weights) / n
    # An EWMA model differs from the benchmark by rounding alone.
    varies = variance > _ROUNDING * (_ROUNDING + gap**2)
    t = np.where(varies & (n >= fewest_to_compare(sessions)), gap / np.sqrt(variance / n), np.nan)
    freedom, size = n - 1, np.abs(t)
    if sessions > 1:
        # With lags that span a share b of the sample, the variance is rough and too low. This is
        # the t distribution with Bartlett's equivalent degrees of freedom and bias.
        b = (lags + 1) / n
        freedom, size = 1.5 / b, size * np.sqrt(1 - b + b**2 / 3)
    columns = {"n_obs": n, "statistic": t, "p_value": 2 * special.stdtr(freedom, -size)}
    losses = {"qlike": qlike, "ewma_qlike": ewma_qlike}
    return f"volatility{suffix}", f"diebold_mariano{suffix}", columns | losses
