"""Reasons for `suspect`: events in the prices after which a forecast may be too low."""

import numpy as np
import polars as pl

from schemas.settings.model import ReturnKind
from volatility.arrays import Flags, Ints, Windows
from volatility.screening.findings import Findings
from volatility.screening.labels import Label

# A month of returns replaces three quarters of a typical filter's memory, and a quarter all of it.
_WEEK, _MONTH, _QUARTER = 6, 31, 92  # days after the event


def suspect_reasons(
    found: Findings, rows: Ints, returns: ReturnKind, sample: Windows, illiquid: Flags
) -> pl.Series:
    """Each row's reason for being `suspect`, or null."""
    histories, labels = found.histories, found.labels
    firsts, today = histories.firsts(rows), histories.days[rows]

    def since(events: Ints, oldest: np.ndarray, label: Label | None = None) -> Flags:
        """Whether one of the events, still with that label, is dated `oldest` or later."""
        found = np.zeros(len(rows), np.bool_)
        latest = np.searchsorted(events, rows, "right") - 1
        while len(open_ := np.flatnonzero((latest >= 0) & ~found)):
            event = events[latest[open_]]
            near = (event >= firsts[open_]) & (histories.days[event] >= oldest[open_])
            found[open_] = near & (label is None or labels.known(event, rows[open_]) == label)
            latest[open_] = np.where(near, latest[open_] - 1, -1)
        return found

    def labelled(label: Label, oldest: np.ndarray) -> Flags:
        return since(found.ever(label), oldest, label)

    reasons = {"non_positive": np.zeros(len(rows), np.bool_)}
    if found.rejected is not None:
        undecided = found.rejected.filter(pl.col("decision").is_null())
        after, owners = undecided["row"].to_numpy(), undecided["owner"].to_numpy()
        priced_since = after[after < histories.bounds[owners + 1]]
        reasons["non_positive"] |= since(priced_since, today - _QUARTER)
    if returns in ("log", "simple"):
        # A decision on a price settles the moves to it and from it.
        settled = np.union1d(found.decided, found.decided + 1)
        unsettled = np.setdiff1d(histories.without_ratio, settled)
        reasons["non_positive"] |= since(unsettled, today - _QUARTER) | (histories.close[rows] <= 0)
    if returns == "none":
        # A level cannot be left out as a return can, so the step stays in the sample.
        oldest = today.copy()
        filled = sample.lengths > 0
        oldest[filled] = sample.days[sample.start[filled]] + 1
        reasons["unsettled_move"] = labelled(Label.UNSETTLED, oldest)
    reasons["not_daily"] = found.sparse[rows] & ~illiquid
    reasons["move_across_gap"] = labelled(Label.RESUMED_FAR, today - _MONTH)
    # Gaps are normal for an illiquid symbol, and its status says that already.
    reasons["after_gap"] = labelled(Label.RESUMED_LATE, today - _WEEK) & ~illiquid
    reasons["first_price"] = labelled(Label.FIRST_MOVE, today - _MONTH)

    choice = np.select(list(reasons.values()), range(len(reasons)), len(reasons))
    return pl.Series([*reasons, None], dtype=pl.String).gather(choice)
