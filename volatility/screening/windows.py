"""Laying out each row's past as windows, with one copy for each state of knowledge."""

import numpy as np
import polars as pl

from schemas.settings.model import ReturnKind
from volatility.arrays import Days, Floats, Ints, Windows
from volatility.compilation import compiled
from volatility.screening.histories import Histories
from volatility.screening.verdicts import (
    FILTER_ONLY,
    IN,
    Codes,
    Factors,
    Ledger,
    Verdict,
    roles,
    verdict_at,
)

_RATIO, _DIFFERENCE, _LEVEL = range(3)


def lay_out(
    histories: Histories,
    ledger: Ledger,
    factors: Factors,
    rows: Ints,
    returns: ReturnKind,
    lookback: int,
) -> tuple[Windows, Windows]:
    """Each row's sample and path."""
    form = {"difference": _DIFFERENCE, "none": _LEVEL}.get(returns, _RATIO)
    revised = np.flatnonzero(ledger.delay != 0)
    news = revised + ledger.delay[revised]
    if form != _RATIO:
        # Earlier prices are restated in the newest units, so each factor changes them all.
        factors = factors.times(histories.changes_of_basis)
        news = np.concatenate((news, factors.rows))
    knowledge = np.searchsorted(np.sort(news), rows, "right")
    firsts = histories.firsts(rows)
    starts_group = (np.diff(firsts, prepend=-1) != 0) | (np.diff(knowledge, prepend=-1) != 0)
    groups = np.append(np.flatnonzero(starts_group), len(rows))

    lookback = lookback or len(histories.days)
    oldest, newest = rows[groups[:-1]], rows[groups[1:] - 1]
    spans = newest - firsts[groups[:-1]] + 1
    samples = np.minimum(spans, newest - oldest + lookback)
    unsettled = ledger.ever(Verdict.UNSETTLED)
    extra = np.searchsorted(unsettled, newest, "right") - np.searchsorted(unsettled, newest - spans)
    room = int(samples.sum() + (samples + extra)[extra > 0].sum())

    values, days, edges = np.empty(room), np.empty(room, np.int32), np.empty((4, len(rows)), int)
    source = histories.ratio if form == _RATIO else histories.level
    role = roles(levels=form == _LEVEL)
    begin = _fill(
        source, histories.days, ledger, factors, role, form, rows, firsts, groups, lookback,
        values, days, edges,
    )  # fmt: skip
    values, days, edges = values[begin:], days[begin:], edges - begin
    if form == _RATIO:
        ratio = pl.Series(values)
        percent = 100 * (ratio.log() if returns == "log" else ratio - 1)
        values[:] = percent.to_numpy()
    return Windows(values, days, edges[0], edges[1]), Windows(values, days, edges[2], edges[3])


@compiled()
def _fill(
    source: Floats,
    source_days: Days,
    ledger: Ledger,
    factors: Factors,
    role: Codes,
    form: int,
    rows: Ints,
    firsts: Ints,
    groups: Ints,
    lookback: int,
    values: Floats,
    days: Days,
    edges: Ints,
) -> int:
    """Write each group's sample, and its path if that differs, from the end of `values` down.

    `edges` gets each row's sample start and stop, then its path's. Returns the first place used.
    """
    place = len(values)
    for group in range(len(groups) - 2, -1, -1):
        low, high = groups[group], groups[group + 1]
        as_of, oldest = rows[high - 1], firsts[low]
        for is_path in range(2):
            differs, scale, member, wanted = False, 1.0, high - 1, lookback
            factor = np.searchsorted(factors.rows, as_of + 1) - 1
            for row in range(as_of, oldest - 1, -1):
                while member >= low and rows[member] == row:
                    edges[2 * is_path + 1, member] = place
                    member -= 1
                taken = 1.0
                if factor >= 0 and factors.rows[factor] == row:
                    known = row + ledger.delay[row] <= as_of
                    taken = factors.final[factor] if known else factors.early[factor]
                    factor -= 1
                if form == _RATIO:
                    value = source[row] if taken == 1 else source[row] / taken
                else:
                    value = source[row] - (source[row - 1] * taken if form == _DIFFERENCE else 0.0)
                    value, scale = value * scale, scale * taken
                use = role[verdict_at(ledger, row, as_of)]
                differs |= use == FILTER_ONLY
                if (use == IN or (use == FILTER_ONLY and is_path)) and abs(value) < np.inf:
                    place -= 1
                    values[place], days[place] = value, source_days[row]
                    wanted -= member < low and use == IN
                    if wanted == 0:
                        break

            for member in range(low, high):
                if not is_path:
                    edges[0, member] = max(place, edges[1, member] - lookback)
                    edges[2, member], edges[3, member] = edges[0, member], edges[1, member]
                elif edges[0, member] == edges[1, member]:
                    edges[2, member] = edges[3, member]
                else:
                    stretch = days[place : edges[3, member]]
                    edges[2, member] = place + np.searchsorted(stretch, days[edges[0, member]])
            if not differs:
                break
    return place
