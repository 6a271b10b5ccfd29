"""Lays out the returns known at each row as a window. Rows with no revision between share them."""

import numpy as np
import polars as pl

from schemas.settings.model import ReturnKind
from volatility.arrays import Days, Flags, Floats, Ints, Windows
from volatility.compilation import compiled
from volatility.returns import as_returns, changes
from volatility.screening.findings import Findings
from volatility.screening.labels import (
    FILTER_ONLY,
    IN,
    Codes,
    Factors,
    Label,
    RowLabels,
    label_at,
    roles,
)


def lay_out(
    found: Findings, rows: Ints, returns: ReturnKind, lookback: int
) -> tuple[Windows, Windows]:
    """Each row's sample and path."""
    histories, labels, factors = found.histories, found.labels, found.factors
    in_price_units = returns in ("difference", "none")
    revised = found.marked[labels.delay[found.marked] != 0]
    changes_of_spacing = np.flatnonzero(found.sparse[1:] != found.sparse[:-1]) + 1
    revisions = np.concatenate((revised + labels.delay[revised], changes_of_spacing))
    if in_price_units:
        # Earlier prices are restated in the newest units, so each factor changes them all.
        factors = factors.times(histories.changes_of_basis)
        revisions = np.concatenate((revisions, factors.rows))
    version = np.searchsorted(np.sort(revisions), rows, "right")
    firsts = found.starts(rows)
    starts_group = (np.diff(firsts, prepend=-1) != 0) | (np.diff(version, prepend=-1) != 0)
    groups = np.append(np.flatnonzero(starts_group), len(rows))

    lookback = lookback or len(histories.days)
    oldest, newest = rows[groups[:-1]], rows[groups[1:] - 1]
    spans = newest - firsts[groups[:-1]] + 1
    samples = np.minimum(spans, newest - oldest + lookback)
    unsettled = found.ever(Label.UNSETTLED)
    extra = np.searchsorted(unsettled, newest, "right") - np.searchsorted(unsettled, newest - spans)
    room = int(samples.sum() + (samples + extra)[extra > 0].sum())

    values, days, edges = np.empty(room), np.empty(room, np.int32), np.empty((4, len(rows)), int)
    plain = changes(histories.moves, returns).to_numpy()
    plain.flags.writeable = False
    moves = histories.moves[factors.rows]
    early, final = (
        changes(moves, returns, pl.Series(factor)).to_numpy(writable=True)
        for factor in (factors.early, factors.final)
    )
    begin = _fill(
        plain, early, final, histories.days, labels, factors, roles(levels=returns == "none"),
        found.sparse, in_price_units, rows, firsts, groups, lookback, values, days, edges,
    )  # fmt: skip
    values, days, edges = values[begin:], days[begin:], edges - begin
    values[:] = as_returns(pl.Series(values), returns).to_numpy()
    return Windows(values, days, edges[0], edges[1]), Windows(values, days, edges[2], edges[3])


@compiled()
def _fill(
    plain: Floats,
    early: Floats,
    final: Floats,
    source_days: Days,
    labels: RowLabels,
    factors: Factors,
    role: Codes,
    sparse: Flags,
    in_price_units: bool,
    rows: Ints,
    firsts: Ints,
    groups: Ints,
    lookback: int,
    values: Floats,
    days: Days,
    edges: Ints,
) -> int:
    """Write each group's sample, and its path if that differs, from the end of `values` down.

    `plain` has each row's change; `early` and `final` replace it at the rows of `factors`. `edges`
    gets each row's sample start and stop, then its path's. Returns the first place used.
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
                value = plain[row] * scale
                if factor >= 0 and factors.rows[factor] == row:
                    known = row + labels.delay[row] <= as_of
                    value = (final if known else early)[factor] * scale
                    if in_price_units:
                        scale *= (factors.final if known else factors.early)[factor]
                    factor -= 1
                if sparse[row] and not sparse[as_of]:
                    continue  # weekly prices have no place in a daily fit
                use = role[label_at(labels, row, as_of)]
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
