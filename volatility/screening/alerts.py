"""Screening's decisions in words and numbers, as known at one row of each symbol."""

from bisect import bisect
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


_Alerts = Iterator[tuple[int, _Alert]]  # each with its row


def list_alerts(found: Findings, rows: Ints) -> pl.DataFrame:
    """PriceAlerts. Where a date has several, the first of the sources below wins."""
    histories = found.histories
    known = np.full(len(histories.symbols), -1)
    known[histories.owners(rows)] = rows
    alerts = list(_rejected(found, known))
    for source in _jumps, _splits, _gaps, _non_positive, _frozen, _dividends, _filled:
        for row, alert in source(found, known):
            alerts.append((bisect(histories.bounds, row) - 1, int(histories.days[row]), *alert))
    schema = pl.Schema({**PriceAlerts.polars_schema(), "symbol": pl.Int64(), "date": pl.Int32()})
    numbers = pl.col(pl.Float64)
    return (
        pl.DataFrame(alerts, schema, orient="row")
        .unique(("symbol", "date"), keep="first")
        .sort("symbol", "date")
        .with_columns(
            pl.lit(histories.symbols).gather(pl.col("symbol")),
            pl.col("date").cast(pl.Date),
            pl.when(numbers.is_finite()).then(numbers),
        )
    )


def _visible(found: Findings, known: Ints, rows: Ints) -> Ints:
    """Those of the rows that are known."""
    return rows[rows <= known[found.histories.owners(rows)]]


def _labelled(found: Findings, known: Ints, *wanted: Label) -> Ints:
    """The rows known to have one of the labels."""
    rows = np.flatnonzero(np.logical_or.reduce([found.labels.final == one.value for one in wanted]))
    rows = _visible(found, known, rows)
    return rows[np.isin(found.labels.known(rows, known[found.histories.owners(rows)]), wanted)]


def _runs(rows: Ints, keys: Ints) -> list[Ints]:
    """The rows, cut wherever the key beside them changes."""
    return np.split(rows, np.flatnonzero(np.diff(keys, prepend=keys[:1] - 1)))[1:]


def _jumps(found: Findings, known: Ints) -> _Alerts:
    labels = found.labels
    owners = found.histories.owners(np.array([jump.row for jump in found.jumps], np.int64))
    for jump, as_of in zip(found.jumps, known[owners].tolist(), strict=True):
        revised = jump.row + int(labels.delay[jump.row]) <= as_of
        label = Label((labels.final if revised else labels.early)[jump.row])
        if jump.row > as_of or label not in _EXPLANATIONS:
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
        words = kind, action, label != Label.UNSETTLED, f"{facts}. {conclusion}"
        ratios = exp(jump.move), exp(taken) if taken else None
        yield jump.row, _Alert(*words, *ratios, 100 * jump.usual, jump.volume, 100 * jump.day_range)


def _splits(found: Findings, known: Ints) -> _Alerts:
    actions = found.actions
    rows = _visible(found, known, actions.rows[actions.split != 1])
    for row, at in zip(rows, np.searchsorted(actions.rows, rows), strict=True):
        split, factor = actions.split[at], actions.factor[at]
        stated = f"A split of {split:.4g}:1" if split > 1 else f"A split of 1:{1 / split:.4g}"
        if actions.restated[at]:
            text = f"The stated previous close is {factor:.4g}x the last close, and stands in."
        elif factor != 1:
            text = f"{stated} is stated, and the prices show it."
        else:
            text = f"{stated} is stated, but the prices are already adjusted for it."
        action = "adjusted" if factor != 1 else "kept"
        yield row, _Alert("split", action, True, text, found.histories.ratio[row], factor)


def _dividends(found: Findings, known: Ints) -> _Alerts:
    actions = found.actions
    rows = _visible(found, known, actions.rows[(actions.split == 1) & (actions.factor != 1)])
    for run in _runs(rows, found.histories.owners(rows)):
        at, count = np.searchsorted(actions.rows, run[-1]), len(run)
        text = f"A dividend of {actions.dividend[at]:g} is added back to the close"
        text += f", as were {count - 1} before it." if count > 1 else "."
        factor = actions.factor[at]
        yield run[-1], _Alert("dividend", "adjusted", True, text, factor=factor, sessions=count)


def _gaps(found: Findings, known: Ints) -> _Alerts:
    histories, labels = found.histories, found.labels
    rows = _labelled(found, known, Label.RESUMED, Label.RESUMED_LATE, Label.RESUMED_FAR)
    far = labels.final[rows] == Label.RESUMED_FAR.value
    # The quiet end of a frozen run belongs to that run's alert.
    worth = far | (histories.days[rows] - histories.days[rows - 1] > 7)
    rows, far = rows[worth], far[worth]
    lengths = gap_lengths(histories, labels, found.masks, rows).astype(np.int64)
    facts = rows, lengths, far, histories.ratio[rows], 100 * histories.usual_moves(rows)
    for row, length, is_far, ratio, usual in zip(*(fact.tolist() for fact in facts), strict=True):
        text = f"The move to {ratio:.4g}x spans about {length} sessions, so it is no day's return."
        if is_far:
            text += " The returns before it may understate the risk."
        yield row, _Alert("gap", "excluded", not is_far, text, ratio, None, usual, sessions=length)


def _frozen(found: Findings, known: Ints) -> _Alerts:
    rows = _labelled(found, known, Label.FROZEN)
    sessions = rows - np.searchsorted(_labelled(found, known, Label.FILLED), rows)
    for run in _runs(rows, sessions - np.arange(len(rows))):
        text = f"The close stood at {found.histories.close[run[0]]:g} for {len(run)} more sessions."
        yield run[0], _Alert("frozen", "excluded", True, text, sessions=len(run))


def _filled(found: Findings, known: Ints) -> _Alerts:
    rows = _labelled(found, known, Label.FILLED)
    for run in _runs(rows, found.histories.owners(rows)):
        text = f"From here on, {len(run)} prices only repeat the last on days without trading."
        yield run[0], _Alert("filled", "excluded", True, text, sessions=len(run))


def _non_positive(found: Findings, known: Ints) -> _Alerts:
    rows = _visible(found, known, np.flatnonzero(found.histories.close <= 0))
    for run in _runs(rows, rows + found.histories.owners(rows) - np.arange(len(rows))):
        text = f"The source allows the close of {found.histories.close[run[0]]:g}, "
        text += 'but only returns = "difference" or "none" can use it.'
        yield run[0], _Alert("non_positive", "kept", True, text, sessions=len(run))


def _rejected(found: Findings, known: Ints) -> Iterator[tuple[object, ...]]:
    """Whole lines of the table, since a rejected price has no row."""
    if found.rejected is None:
        return
    newest = known[found.rejected["owner"].to_numpy()]
    runs = (
        found.rejected.with_columns(pl.col("row").clip(upper_bound=pl.Series(newest + 1)))
        .filter(newest >= 0)
        .group_by("owner", "row", maintain_order=True)
        .agg(pl.first("date").to_physical(), pl.first("decision").is_not_null(), pl.len())
    )
    for owner, _, day, settled, count in runs.iter_rows():
        text = "A zero or negative price was rejected"
        text += f", and {count - 1} more after it." if count > 1 else "."
        if not settled:
            text += " If such prices are real, set allow_non_positive for the source."
        yield owner, day, *_Alert("non_positive", "rejected", settled, text, sessions=count)
