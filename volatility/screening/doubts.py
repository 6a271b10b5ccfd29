"""Why a forecast may be too low although the variance filter shows nothing amiss."""

import numpy as np
import polars as pl

from schemas.settings.model import ReturnKind
from volatility.arrays import Flags, Ints, Windows
from volatility.screening.histories import Histories
from volatility.screening.verdicts import Decided, Ledger, Verdict

# A month of returns replaces three quarters of a typical filter's memory, and a quarter all of it.
_WEEK, _MONTH, _QUARTER = 6, 31, 92  # days after the event


def rejected_runs(
    histories: Histories, non_positive: pl.DataFrame, decisions: pl.DataFrame
) -> pl.DataFrame:
    """Prices rejected as non-positive and not replaced since, with the decision on each.

    Those with no stored price between them are a run: a decision holds for the rest of it.
    """
    rejected = histories.locate(non_positive.select("symbol", "date").unique())
    named = decisions.select(pl.col("symbol").cast(pl.String), "date", "decision")
    return (
        rejected.filter(~pl.col("priced"))
        .join(named, on=("symbol", "date"), how="left", maintain_order="left")
        .with_columns(pl.col("decision").forward_fill().over("owner", "row"))
    )


def find_doubts(
    histories: Histories,
    ledger: Ledger,
    rejected: pl.DataFrame | None,
    decided: Decided,
    rows: Ints,
    returns: ReturnKind,
    sample: Windows,
    illiquid: Flags,
) -> pl.Series:
    """Each row's reason for being `suspect`, or null."""
    firsts, today = histories.firsts(rows), histories.days[rows]

    def since(events: Ints, oldest: np.ndarray, verdict: Verdict | None = None) -> Flags:
        """Whether one of the events, still under that verdict, is dated `oldest` or later."""
        found = np.zeros(len(rows), np.bool_)
        latest = np.searchsorted(events, rows, "right") - 1
        while len(open_ := np.flatnonzero((latest >= 0) & ~found)):
            event = events[latest[open_]]
            near = (event >= firsts[open_]) & (histories.days[event] >= oldest[open_])
            found[open_] = near & (verdict is None or ledger.known(event, rows[open_]) == verdict)
            latest[open_] = np.where(near, latest[open_] - 1, -1)
        return found

    def judged(verdict: Verdict, oldest: np.ndarray) -> Flags:
        return since(ledger.ever(verdict), oldest, verdict)

    reasons = {"non_positive": np.zeros(len(rows), np.bool_)}
    if rejected is not None:
        undecided = rejected.filter(pl.col("decision").is_null())
        after, owners = undecided["row"].to_numpy(), undecided["owner"].to_numpy()
        priced_since = after[after < histories.bounds[owners + 1]]
        reasons["non_positive"] |= since(priced_since, today - _QUARTER)
    if returns in ("log", "simple"):
        # A decision on a price settles the moves to it and from it.
        settled = np.union1d(decided.accepted, decided.excluded)
        unrated = np.setdiff1d(histories.unrated, np.union1d(settled, settled + 1))
        reasons["non_positive"] |= since(unrated, today - _QUARTER) | (histories.close[rows] <= 0)
    if returns == "none":
        # A level cannot be left out as a return can, so the step stays in the sample.
        oldest = today.copy()
        filled = sample.lengths > 0
        oldest[filled] = sample.days[sample.start[filled]] + 1
        reasons["unsettled_move"] = judged(Verdict.UNSETTLED, oldest)
    reasons["move_across_gap"] = judged(Verdict.RESUMED_FAR, today - _MONTH)
    # Pauses are the habit of an illiquid symbol, and its status says that already.
    reasons["after_gap"] = judged(Verdict.RESUMED_LATE, today - _WEEK) & ~illiquid
    reasons["first_price"] = judged(Verdict.FIRST_MOVE, today - _MONTH)

    choice = np.select(list(reasons.values()), range(len(reasons)), len(reasons))
    return pl.Series("doubt", [*reasons, None], pl.String).gather(choice)
