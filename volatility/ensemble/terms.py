"""The regression's terms after each return. They have no units, and most are 0 in usual times."""

from functools import partial

import numpy as np

from volatility.arrays import Floats, Ints, spread
from volatility.ensemble.averages import ages, average, lagged
from volatility.ensemble.inputs import Inputs
from volatility.ensemble.seasons import Seasons
from volatility.ensemble.weights import MARKET, RANGE, VOLUME

FEWEST_RETURNS = 20

_RECENT, _YEAR, _LONG_RUN = 16, 250, 500  # half-lives
_OFFSET = 0.3  # of the long-run level, added to an average so that calm days do not send it to 0
_LARGEST_RETURN = 10  # usual absolute returns
_LARGEST_OVERSHOOT = 3  # the same; no other price bears out a high or a low, so more counts as this
_WRONG_OVERSHOOT = 4  # the same, on a day of usual turnover; beyond it the high or low is left out
_LARGEST_SIZE = 4  # usual ranges, for the weekday effect
_LARGEST_LOG = 2  # of a range or a turnover against the usual one
_STALE_MARKET = 5  # days


class Terms:
    """What is known after each return of some histories."""

    def __init__(self, inputs: Inputs) -> None:
        bounds = inputs.bounds
        mean = partial(_mean, bounds)
        returns = _capped(inputs.returns, bounds)
        absolute = np.abs(returns)
        recent, level = mean(absolute, _RECENT), mean(absolute, _LONG_RUN)
        trend = mean(returns, _RECENT) / (recent + _OFFSET * level)

        turnover = _against_usual(inputs.turnover, bounds)
        surge = np.clip(turnover, 0, _LARGEST_LOG)
        limit = _WRONG_OVERSHOOT * np.maximum(recent, absolute) * np.exp(np.fmax(surge, 0) / 2)
        overshoot = np.where(inputs.overshoot <= limit, inputs.overshoot, np.nan)
        overshoot = np.minimum(overshoot, _LARGEST_OVERSHOOT * recent)
        has_range, has_volume = (mean(1.0 - np.isnan(x), _RECENT) > 0.5 for x in (overshoot, surge))
        usual_overshoot, long_overshoot = (
            np.where(has_range, mean(overshoot, half_life), 0) for half_life in (_RECENT, _LONG_RUN)
        )
        true_range = absolute + np.where(np.isnan(overshoot), usual_overshoot, overshoot)
        range_level = level + long_overshoot

        size = np.fmin(
            true_range / lagged(recent + usual_overshoot + range_level / 10, bounds),
            np.exp(_LARGEST_LOG),
        )
        size[bounds[:-1]] = 1
        excess = np.log(np.maximum(size, 1))
        events = excess * np.where(np.isnan(surge), excess, surge)
        size = np.minimum(size, _LARGEST_SIZE)
        move = np.log(np.clip(absolute / lagged(recent, bounds), 1, np.exp(_LARGEST_LOG)))
        market = _market_terms(inputs)

        # The variance of normal returns with that mean absolute value.
        self.level: Floats = np.where(
            ages(bounds) + 1 >= FEWEST_RETURNS, np.pi / 2 * level**2, np.nan
        )
        self.variant: Ints = (
            RANGE * has_range + VOLUME * has_volume + MARKET * np.isfinite(market[0])
        )
        self.seasons = Seasons(
            inputs.days, bounds, events - mean(events, _YEAR), size - mean(size, _YEAR)
        )
        self.values: Floats = np.array(  # HISTORY_TERMS x place
            [
                np.ones(len(returns)),
                _log_ratio(mean(true_range, 1), range_level),
                _log_ratio(mean(true_range, 8), range_level),
                _log_ratio(mean(absolute, 64), level),
                trend,
                np.abs(trend),
                np.log(range_level / level),
                # Turnover that no move of the close bears out counts for little: it may be wrong.
                _or_zero(np.clip(turnover, -1, 0.5 + move)),
                *_or_zero(market),
            ]
        )


def _mean(bounds: Ints, values: Floats, half_life: int) -> Floats:
    return average(values, bounds, half_life)


def _or_zero(values: Floats) -> Floats:
    return np.where(np.isnan(values), 0, values)


def _log_ratio(recent: Floats, level: Floats) -> Floats:
    return np.log((recent / level + _OFFSET) / (1 + _OFFSET))


def _capped(returns: Floats, bounds: Ints) -> Floats:
    """One huge move would otherwise raise the long-run level for years."""
    absolute = np.abs(returns)
    usual = np.maximum(average(absolute, bounds, _RECENT), average(absolute, bounds, _LONG_RUN))
    return np.copysign(np.fmin(absolute, _LARGEST_RETURN * lagged(usual, bounds)), returns)


def _against_usual(logs: Floats, bounds: Ints) -> Floats:
    """Each value less the recent mean, in which a wild value counts only up to a limit."""
    rough = lagged(average(logs, bounds, _RECENT), bounds)
    tamed = logs - _or_zero(logs - np.clip(logs, rough - _LARGEST_LOG, rough + _LARGEST_LOG))
    return logs - lagged(average(tamed, bounds, _RECENT), bounds)


def _market_terms(inputs: Inputs) -> Floats:
    """Term x place: the index's, as of each return's date. NaN where it has no recent return."""
    terms = np.full((2, len(inputs.days)), np.nan)
    if (market := inputs.market) is None:
        return terms
    known = np.flatnonzero(market.lengths >= FEWEST_RETURNS)
    for start in np.unique(market.start[known]):
        histories = known[market.start[known] == start]
        index = slice(start, market.stop[histories].max())
        places = spread(inputs.bounds[histories], np.diff(inputs.bounds)[histories])
        days = inputs.days[places]
        at = np.searchsorted(market.days[index], days, "right") - 1
        fresh = (at + 1 >= FEWEST_RETURNS) & (days - market.days[index][at] <= _STALE_MARKET)
        terms[:, places] = np.where(fresh, _index_terms(market.values[index])[:, at], np.nan)
    return terms


def _index_terms(returns: Floats) -> Floats:
    bounds = np.array([0, len(returns)])
    returns = _capped(returns, bounds)
    fast, recent, level = (average(np.abs(returns), bounds, h) for h in (2, _RECENT, _LONG_RUN))
    trend = average(returns, bounds, 4) / (recent + _OFFSET * level)
    return np.array([_log_ratio(fast, level), trend])
