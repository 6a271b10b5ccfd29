"""Whether delivered prices can be the series that is stored under their symbol."""

from copy import deepcopy

import numpy as np

from warehouse.restatement.comparison import (
    DAYS_FOR_A_FACTOR,
    DAYS_FOR_ANOTHER_SERIES,
    FOREIGN_LEVEL,
    LARGE_MOVE,
    Flags,
    distance,
    is_scattered,
    leading_factor,
    mends_a_jump,
    moves_apart,
)
from warehouse.restatement.corrections import Restatement
from warehouse.restatement.history import CLOSE, SPLIT, History, Indices

USUAL_DAILY_MOVE = 0.02
LARGEST_CORRECTION = 0.05  # of an unfinished last day, by the download that carries on from it
DEVIATIONS_OF_DOUBT = 5
FALSE_RETURN = 0.005


def attempt(
    before: Restatement,
    incoming: History,
    at: Indices,
    shared: Indices,
    *,
    guessed: bool,
    may_rebase: bool = True,
    may_mend: bool = True,
) -> tuple[Restatement, Flags] | str:
    """A copy with the rows taken in, and which of them lost; or why they are another series.

    They are judged where stored row `at[i]` has the date of incoming row `shared[i]`.
    """
    stored = before.history
    if why := _contradiction(stored, incoming, at, shared, guessed=guessed, may_mend=may_mend):
        return why
    after = deepcopy(before, {id(before.overrides): before.overrides})  # not the origins
    lost = after.apply(deepcopy(incoming), may_rebase=may_rebase)
    if len(at) and after.longest_dispute >= DAYS_FOR_ANOTHER_SERIES:
        return _false_return(after.history, stored, incoming) or (after, lost)
    return after, lost


def _contradiction(
    stored: History,
    incoming: History,
    at: Indices,
    shared: Indices,
    *,
    guessed: bool,
    may_mend: bool,
) -> str | None:
    """Why the two are different series, if they plainly are.

    Stored row `at[i]` and incoming row `shared[i]` have the same date. A symbol that was
    `guessed` from a file's name gets no benefit of the doubt. With `may_mend`, rows that take a
    jump out of the stored series count as its corrections.
    """
    if not len(at):
        return _leap(stored, incoming) if guessed else None
    old, new = stored.values[at, CLOSE], incoming.values[shared, CLOSE]
    before, after = stored.values[: at[0], CLOSE][-1:], stored.values[at[-1] + 1 :, CLOSE][:1]
    if may_mend and (
        any(mends_a_jump(old[0], new[0], price) for price in before)
        or any(mends_a_jump(old[-1], new[-1], price) for price in after)
    ):
        return None
    gap = distance(old, new)
    if len(at) < DAYS_FOR_A_FACTOR:
        # A whole series that only touches the stored one must meet it there.
        touches = len(incoming) > DAYS_FOR_A_FACTOR and incoming.origins[0] not in stored.origins
        splits = np.nanprod(incoming.values[shared[-1] + 1 :, SPLIT])
        rebased = abs(new[-1] * splits - old[-1]) < 0.01 * abs(old[-1]) or (
            np.ptp(old) > 0 and (factor := leading_factor(old, new)) and factor.agrees.all()
        )
        if touches:
            foreign = not rebased and gap > (USUAL_DAILY_MOVE if guessed else LARGEST_CORRECTION)
        else:
            foreign = guessed and not rebased and gap > FOREIGN_LEVEL
    elif guessed:
        factor = leading_factor(old, new)
        # Two frozen prices differ by a constant factor too.
        explained = factor and factor.agrees.sum() >= DAYS_FOR_A_FACTOR and np.ptp(old) > 0
        unexplained_gap = gap > LARGE_MOVE and not explained
        foreign = moves_apart(old, new) or unexplained_gap
    elif is_scattered(at) or np.ptp(old) == 0:  # corrections, perhaps of a frozen price
        foreign = False
    else:
        # The fewer the days, the further apart the two must be.
        plain = len(at) >= DAYS_FOR_ANOTHER_SERIES or gap * len(at) > 2 * LARGE_MOVE
        foreign = plain and moves_apart(old, new)
    if not foreign:
        return None
    return (
        f"they disagree on the {len(at)} shared day{'s' * (len(at) > 1)} "
        f"({new[-1]:g} against {old[-1]:g} on {stored.dates[at[-1]]})"
    )


def _false_return(merged: History, *versions: History) -> str | None:
    """A move in the merged series that is larger than its versions show between those two days."""
    with np.errstate(divide="ignore", invalid="ignore"):
        moves = np.diff(np.log(merged.modelled()))
        shown = np.full((len(versions), len(merged)), np.nan)
        for row, version in zip(shown, versions, strict=True):
            row[np.searchsorted(merged.days, version.days)] = np.log(version.modelled())
        shown = np.diff(shown)
    # NaN, where no version has both days, passes no comparison.
    error = np.fmin.reduce(np.abs(shown - moves))
    false = (error > FALSE_RETURN) & (np.abs(moves) > np.fmin.reduce(np.abs(shown)))
    if not false.any():
        return None
    worst = int(np.argmax(np.where(false, error, 0)))
    return (
        "they are adjusted differently, and joining them would make up a move of "
        f"{np.expm1(moves[worst]):.1%} on {merged.dates[worst + 1]}"
    )


def _leap(stored: History, incoming: History) -> str | None:
    """With no day in common, the nearest two prices must be within reach of each other."""
    following = np.searchsorted(stored.days, incoming.days)
    neighbours = np.clip(np.stack([following - 1, following]), 0, len(stored) - 1)
    gaps = np.abs(stored.days[neighbours] - incoming.days)
    side, row = np.unravel_index(np.argmin(gaps), gaps.shape)
    nearest = neighbours[side, row]
    old, new = stored.values[nearest, CLOSE], incoming.values[row, CLOSE]
    if old <= 0 or new <= 0:
        return None
    longer = max(stored, incoming, key=len).values[:, CLOSE]
    moves = np.abs(np.diff(np.log(longer[longer > 0])))
    usual = moves.mean() if len(moves) >= DAYS_FOR_ANOTHER_SERIES else USUAL_DAILY_MOVE
    reach = max(FOREIGN_LEVEL, DEVIATIONS_OF_DOUBT * usual * np.sqrt(gaps[side, row]))
    if abs(np.log(new / old)) <= reach:
        return None
    return (
        f"they share no day, and {new:g} on {incoming.dates[row]} is far from "
        f"{old:g} on {stored.dates[nearest]}"
    )
