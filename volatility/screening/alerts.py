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
    Label.UNSETTLED: ("huge_move", "filter_only", "It may be a split, a bad price or real."),
    Label.FIRST_MOVE: ("first_price", "excluded", "Nothing bears out the first price."),
    Label.GLITCH: ("glitch", "excluded", "The price then came back."),
    Label.DECIMAL_GLITCH: ("glitch", "excluded", "The same power of ten then came back."),
    Label.UNIT_CHANGE: ("unit_change", "excluded", "The power of ten is not a return."),
    Label.SPLIT: ("split", "adjusted", "It traded like a split."),
    Label.DEMERGER: (
        "split",
        "adjusted",
        "It traded like a split or a demerger, by no common ratio.",
    ),
    Label.LASTING: ("huge_move", "kept", "It fits no split and never came back."),
    Label.BAD_ADJUSTMENT: ("bad_adjustment", "excluded", "The plain close's return stands in."),
    Label.REAL: ("huge_move", "kept", "Trading bears the move out."),
    Label.ACCEPTED: ("huge_move", "kept", "Accepted by decision."),
    Label.EXCLUDED: ("huge_move", "excluded", "Excluded by decision."),
}

_SPACINGS = (10, "weekly"), (20, "fortnightly"), (45, "monthly"), (np.inf, "quarterly or rarer")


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
    revised_on: int | None = None


_Alerts = Iterator[tuple[int, _Alert]]  # each with its row


def list_alerts(found: Findings, rows: Ints) -> pl.DataFrame:
    """PriceAlerts. Where a date has several, the first of the sources below wins."""
    histories = found.histories
    known = np.full(len(histories.symbols), -1)
    known[histories.owners(rows)] = rows
    alerts = list(_rejected(found, known))
    sources = _jumps, _splits, _sparse, _gaps, _non_positive, _frozen, _dividends, _filled
    for source in *sources, _contradictions, _subtracted:
        for row, alert in source(found, known):
            alerts.append((bisect(histories.bounds, row) - 1, int(histories.days[row]), *alert))
    as_numbers = {"symbol": pl.Int64(), "date": pl.Int32(), "revised_on": pl.Int32()}
    schema = pl.Schema({**PriceAlerts.polars_schema(), **as_numbers})
    numbers = pl.col(pl.Float64)
    return (
        pl.DataFrame(alerts, schema, orient="row")
        .unique(("symbol", "date"), keep="first")
        .sort("symbol", "date")
        .with_columns(
            pl.lit(histories.symbols).gather(pl.col("symbol")),
            pl.col("date", "revised_on").cast(pl.Date),
            pl.when(numbers.is_finite()).then(numbers),
        )
    )


def _visible(found: Findings, known: Ints, rows: Ints) -> Ints:
    """Those of the rows that are known."""
    return rows[rows <= known[found.histories.owners(rows)]]


def _labelled(found: Findings, known: Ints, *wanted: Label) -> Ints:
    """The rows known to have one of the labels."""
    rows = _visible(found, known, found.ever(*wanted))
    return rows[np.isin(found.labels.known(rows, known[found.histories.owners(rows)]), wanted)]


def _runs(rows: Ints, keys: Ints) -> list[Ints]:
    """The rows, cut wherever the key beside them changes."""
    return np.split(rows, np.flatnonzero(np.diff(keys, prepend=keys[:1] - 1)))[1:]


def _revised_on(found: Findings, row: int) -> int | None:
    delay = int(found.labels.delay[row])
    return int(found.histories.days[row + delay]) if delay else None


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
        trading = 100 * jump.usual, jump.volume, 100 * jump.day_range
        revised_on = _revised_on(found, jump.row) if revised else None
        yield jump.row, _Alert(*words, *ratios, *trading, revised_on=revised_on)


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
    applied = (actions.split == 1) & (actions.factor != 1) & ~actions.contradicted
    rows = _visible(found, known, actions.rows[applied])
    for run in _runs(rows, found.histories.owners(rows)):
        at, count = np.searchsorted(actions.rows, run[-1]), len(run)
        text = f"A dividend of {actions.dividend[at]:g} is added back to the close"
        text += f", as were {count - 1} before it." if count > 1 else "."
        factor = actions.factor[at]
        yield run[-1], _Alert("dividend", "adjusted", True, text, factor=factor, sessions=count)


def _contradictions(found: Findings, known: Ints) -> _Alerts:
    actions = found.actions
    rows = _visible(found, known, actions.rows[actions.contradicted])
    for row, at in zip(rows, np.searchsorted(actions.rows, rows), strict=True):
        text = f"The adjusted close disagrees with the dividend of {actions.dividend[at]:g}. "
        text += "The return of the close and that dividend stands in."
        ratio = found.histories.ratio[row]
        yield row, _Alert("bad_adjustment", "adjusted", True, text, ratio, actions.factor[at])


def _subtracted(found: Findings, known: Ints) -> _Alerts:
    rows = _visible(found, known, found.histories.subtracted)
    for run in _runs(rows, found.histories.owners(rows)):
        # Rounding to cents looks the same for a few days, where mending it changes little.
        if not (run[20:] - run[:-20] < 25).any():
            continue
        text = (
            f"From here on, {len(run)} adjusted closes move by the close's amount, not its share, "
        )
        text += "as when dividends are subtracted. Those amounts are taken as shares of the close."
        yield run[0], _Alert("bad_adjustment", "adjusted", True, text, sessions=len(run))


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
        if row in found.relisted:
            text += " The ticker may be another firm's now, so earlier prices are left out."
        elif is_far:
            text += " The returns before it may understate the risk."
        yield row, _Alert("gap", "excluded", not is_far, text, ratio, None, usual, sessions=length)


def _sparse(found: Findings, known: Ints) -> _Alerts:
    days, owners = found.histories.days, found.histories.owners
    rows = _visible(found, known, np.flatnonzero(found.sparse))
    for run in _runs(rows, rows - np.arange(len(rows))):
        # It took three late prices to show the spacing, and takes three daily ones to end it.
        step = np.median(np.diff(days[run[0] - 3 : run[-1] + 1]))
        spacing = next(name for most, name in _SPACINGS if step <= most)
        text = f"From about here the prices are {spacing}, not daily. "
        ended = bool(run[-1] < known[owners(run[-1:])[0]])
        if ended:
            text += "They are left out, now that daily prices follow."
        else:
            text += "A forecast spans that step, not a day. Deliver daily prices."
        action = "excluded" if ended else "kept"
        yield run[0], _Alert("not_daily", action, ended, text, sessions=len(run))


def _frozen(found: Findings, known: Ints) -> _Alerts:
    rows = _labelled(found, known, Label.FROZEN)
    sessions = rows - np.searchsorted(_labelled(found, known, Label.FILLED), rows)
    for run in _runs(rows, sessions - np.arange(len(rows))):
        text = f"The close stood at {found.histories.close[run[0]]:g} for {len(run)} more sessions."
        day = _revised_on(found, run[0])
        yield run[0], _Alert("frozen", "excluded", True, text, sessions=len(run), revised_on=day)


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
