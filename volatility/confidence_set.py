"""Hansen, Lunde and Nason's (2011) model confidence set, by their range statistic.

It gives what `arch.bootstrap.MCS` gives from the same seed. Importing that takes five times as long
as the rest of `volmill backtest`.
"""

import numpy as np

from volatility.arrays import Floats


def elimination_p_values(losses: Floats, block: int, resamples: int, seed: int) -> Floats:
    """For each column of losses, the highest level at which it is in the set. No two are equal."""
    means = losses.mean(axis=0)
    errors = _resampled_means(losses - means, block, resamples, seed)
    noise = errors[:, :, None] - errors[:, None, :]
    deviations = np.sqrt((noise**2).mean(axis=0) + np.eye(len(means)))
    gaps, noise = np.subtract.outer(means, means) / deviations, noise / deviations
    p_values, left, highest = np.ones(len(means)), list(range(len(means))), 0.0
    while len(left) > 1:
        among = np.ix_(left, left)
        by_chance = noise[:, *among].max(axis=(1, 2)) > gaps[among].max()
        highest = max(highest, by_chance.mean())
        p_values[left.pop(gaps[among].max(axis=1).argmax())] = highest
    return p_values


def _resampled_means(rows: Floats, block: int, resamples: int, seed: int) -> Floats:
    """The stationary bootstrap: blocks of rows, `block` long on average, that wrap around."""
    random, count = np.random.default_rng(seed), len(rows)
    sources, places = [], []
    for resample in range(resamples):
        drawn, begins = random.integers(count, size=count), random.random(count) <= 1 / block
        begins[0] = True
        sources.append(drawn[begins])
        places.append(begins.nonzero()[0] + resample * count)
    first, place = np.concatenate(sources), np.concatenate(places)
    before = np.vstack([np.zeros_like(rows[:1]), rows, rows]).cumsum(axis=0)
    sums = before[first + np.diff(place, append=resamples * count)] - before[first]
    return np.add.reduceat(sums, np.flatnonzero(place % count == 0)) / count
