"""Screening's decisions in words and numbers, as known at one row of each symbol."""

from collections.abc import Iterator
from math import exp
from typing import NamedTuple

import numpy as np
import polars as pl

from schemas.tables.alerts import PriceAlerts
from volatility.arrays import Ints
from volatility.screening.findings import Findings
from volatility.screening.gaps import gap_lengths
from volatility.screening.labels import Label

_EXPLANATIONS = {
    Label.UNSETTLED: ("huge_move", "filter_only", "It may be a split or a real move."),
    Label.FIRST_MOVE: ("first_price", "excluded", "Nothing bears out the first price."),
    Label.GLITCH: ("glitch", "excluded", "The price then came back."),
    Label.DECIMAL_GLITCH: ("glitch", "excluded", "The same power of ten then came back."),
    Label.UNIT_CHANGE: ("unit_change", "excluded", "The power of ten is not a return."),
    Label.SPLIT: ("split", "adjusted", "Range and volume are those of an ordinary day's split."),
    Label.BAD_ADJUSTMENT: ("bad_adjustment", "excluded", "The plain close's return stands in."),
    Label.REAL: ("huge_move", "kept", "Trading bears the move out."),
    Label.ACCEPTED: ("huge_move", "kept", "Accepted by decision."),
    Label.EXCLUDED: ("huge_move", "excluded", "Excluded by decision."),
}


class _Alert(NamedTuple):
    owner: int
    day: int
    kind: str
    action: str
    settled: bool
    evidence: str
    price_ratio: float | None = None
    factor: float | None = None
    usual_move: float | None = None
    volume_ratio: float | None = None
    day_range: float | None = None
    sessions: int | None = None


def list_alerts(found: Findings, rows: Ints) -> pl.DataFrame:
    """PriceAlerts. Where a date has several, the first of the sources below wins."""
    histories = found.histories
    known = np.full(len(histories.symbols), -1)
    known[histories.owners(rows)] = rows
    sources = _rejected, _jumps, _splits, _gaps, _non_positive, _frozen, _dividends, _filled
    alerts = [alert for source in sources for alert in source(found, known)]
    schema = pl.Schema({**PriceAlerts.polars_schema(), "symbol": pl.Int64(), "date": pl.Int32()})
    frame = pl.DataFrame(alerts, schema, orient="row")
    numbers = pl.col(pl.Float64)
    return (
        frame.unique(("symbol", "date"), keep="first")
        .sort("symbol", "date")
        .with_columns(
            pl.lit(histories.symbols).gather(pl.col("symbol")),
            pl.col("date").cast(pl.Date),
            pl.when(numbers.is_finite()).then(numbers),
        )
    )


def _visible(found: Findings, known: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """Those of the rows that are known, and their owners."""
    owners = found.histories.owners(rows)
    seen = rows <= known[owners]
    return rows[seen], owners[seen]


def _labelled(found: Findings, known: Ints, *wanted: Label) -> tuple[Ints, Ints]:
    """The rows known to have one of the labels, and their owners."""
    final = found.labels.final
    matches = np.logical_or.reduce([final == label.value for label in wanted])
    rows, owners = _visible(found, known, np.flatnonzero(matches))
    already = found.labels.known(rows, known[owners]) == final[rows]
    return rows[already], owners[already]


def _runs(starts: np.ndarray) -> Iterator[tuple[int, int]]:
    """The position and length of each run, given flags on their first members."""
    first = np.flatnonzero(starts)
    return zip(first.tolist(), np.diff(first, append=len(starts)).tolist(), strict=True)


def _jumps(found: Findings, known: Ints) -> Iterator[_Alert]:
    histories, labels = found.histories, found.labels
    owners = histories.owners(np.array([jump.row for jump in found.jumps], np.int64))
    for jump, owner in zip(found.jumps, owners.tolist(), strict=True):
        revised = jump.row + int(labels.delay[jump.row]) <= known[owner]
        label = Label((labels.final if revised else labels.early)[jump.row])
        if jump.row > known[owner] or label not in _EXPLANATIONS:
            continue
        kind, action, conclusion = _EXPLANATIONS[label]
        facts = f"The price went to {exp(jump.move):.4g}x"
        facts += f", where a usual move is {100 * jump.usual:.2g}%"
        if jump.volume >= 0:
            facts += f", on {jump.volume:,.1f}x the usual volume"
        if jump.day_range >= 0:
            facts += f", with a range of {100 * jump.day_range:.1f}%"
        if np.isnan(jump.move):
            kind, facts = "non_positive", "This price or the one before is not positive"
        taken = jump.final if revised else jump.early
        yield _Alert(
            owner,
            int(histories.days[jump.row]),
            kind,
            action,
            label != Label.UNSETTLED,
            f"{facts}. {conclusion}",
            exp(jump.move),
            exp(taken) if taken else None,
            100 * jump.usual,
            jump.volume,
            100 * jump.day_range,
        )


def _splits(found: Findings, known: Ints) -> Iterator[_Alert]:
    histories, actions = found.histories, found.actions
    rows, owners = _visible(found, known, actions.rows[actions.split != 1])
    for row, owner, at in zip(rows, owners, np.searchsorted(actions.rows, rows), strict=True):
        split, factor = float(actions.split[at]), float(actions.factor[at])
        stated = f"A split of {split:.4g}:1" if split > 1 else f"A split of 1:{1 / split:.4g}"
        if actions.restated[at]:
            text = f"The stated previous close is {factor:.4g}x the last close, and stands in."
        elif factor != 1:
            text = f"{stated} is stated, and the prices show it."
        else:
            text = f"{stated} is stated, but the prices are already adjusted for it."
        action = "adjusted" if factor != 1 else "kept"
        day, ratio = int(histories.days[row]), float(histories.ratio[row])
        yield _Alert(int(owner), day, "split", action, True, text, ratio, factor)


def _dividends(found: Findings, known: Ints) -> Iterator[_Alert]:
    actions = found.actions
    applied = (actions.split == 1) & (actions.factor != 1)
    rows, owners = _visible(found, known, actions.rows[applied])
    for first, count in _runs(np.diff(owners, prepend=-1) != 0):
        row = rows[first + count - 1]
        at = np.searchsorted(actions.rows, row)
        text = f"A dividend of {actions.dividend[at]:g} is added back to the close"
        text += f", as were {count - 1} before it." if count > 1 else "."
        day, factor = int(found.histories.days[row]), float(actions.factor[at])
        owner = int(owners[first])
        yield _Alert(owner, day, "dividend", "adjusted", True, text, factor=factor, sessions=count)


def _gaps(found: Findings, known: Ints) -> Iterator[_Alert]:
    histories, labels = found.histories, found.labels
    resumed = Label.RESUMED, Label.RESUMED_LATE, Label.RESUMED_FAR
    rows, owners = _labelled(found, known, *resumed)
    far = labels.final[rows] == Label.RESUMED_FAR.value
    # The quiet end of a frozen run belongs to that run's alert.
    worth = far | (histories.days[rows] - histories.days[rows - 1] > 7)
    rows, owners, far = rows[worth], owners[worth], far[worth]
    lengths = gap_lengths(histories, labels, found.masks, rows).astype(np.int64)
    facts = owners, histories.days[rows], far, histories.ratio[rows], histories.usual_moves(rows)
    for sessions, owner, day, is_far, ratio, usual in zip(
        lengths.tolist(), *(fact.tolist() for fact in facts), strict=True
    ):
        text = (
            f"The move to {ratio:.4g}x spans about {sessions} sessions, so it is no day's return."
        )
        if is_far:
            text += " The returns before it may understate the risk."
        yield _Alert(
            owner, day, "gap", "excluded", not is_far, text, ratio, None, 100 * usual,
            sessions=sessions,
        )  # fmt: skip


def _frozen(found: Findings, known: Ints) -> Iterator[_Alert]:
    histories = found.histories
    rows, owners = _labelled(found, known, Label.FROZEN)
    filled = np.flatnonzero(found.labels.final == Label.FILLED.value)
    sessions = rows - np.searchsorted(filled, rows)
    for first, count in _runs(np.diff(sessions, prepend=-2) != 1):
        row = rows[first]
        text = f"The close stood at {histories.close[row]:g} for {count} more sessions."
        day = int(histories.days[row])
        yield _Alert(int(owners[first]), day, "frozen", "excluded", True, text, sessions=count)


def _filled(found: Findings, known: Ints) -> Iterator[_Alert]:
    rows, owners = _labelled(found, known, Label.FILLED)
    for first, count in _runs(np.diff(owners, prepend=-1) != 0):
        text = f"From here on, {count} prices only repeat the last on days without trading."
        day = int(found.histories.days[rows[first]])
        yield _Alert(int(owners[first]), day, "filled", "excluded", True, text, sessions=count)


def _non_positive(found: Findings, known: Ints) -> Iterator[_Alert]:
    histories = found.histories
    rows, owners = _visible(found, known, np.flatnonzero(histories.close <= 0))
    for first, count in _runs((np.diff(rows, prepend=-2) != 1) | (rows == histories.firsts(rows))):
        row = rows[first]
        text = f"The source allows the close of {histories.close[row]:g}, "
        text += 'but only returns = "difference" or "none" can use it.'
        day = int(histories.days[row])
        yield _Alert(int(owners[first]), day, "non_positive", "kept", True, text, sessions=count)


def _rejected(found: Findings, known: Ints) -> Iterator[_Alert]:
    if found.rejected is None:
        return
    newest = known[found.rejected["owner"].to_numpy()]
    runs = (
        found.rejected.with_columns(pl.col("row").clip(upper_bound=pl.Series(newest + 1)))
        .filter(newest >= 0)
        .group_by("owner", "row", maintain_order=True)
        .agg(pl.col("date").first().to_physical(), pl.col("decision").first(), pl.len())
    )
    for owner, _, day, decision, count in runs.iter_rows():
        text = "A zero or negative price was rejected"
        text += f", and {count - 1} more after it." if count > 1 else "."
        if decision is None:
            text += " If such prices are real, set allow_non_positive for the source."
        settled = decision is not None
        yield _Alert(owner, day, "non_positive", "rejected", settled, text, sessions=count)
