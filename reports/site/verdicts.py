"""The first things to know of a forecast: its status, why it moved, and which model is better."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from reports.site.labels import STATUSES, change, figure, signed
from reports.site.model_tab import ModelTab
from reports.text.backtests import WANTED_FORECASTS
from reports.text.formatting import counted, printable
from reports.text.problems import command_on
from reports.text.reasons import reason
from volatility.formulas.outcomes import fewest_to_compare

_PARTS = {
    "change_from_revisions": "Revised prices and decisions",
    "change_from_market": "The market: the last return",
    "change_from_refit": "The refit: new coefficients",
}
_LARGE_LOG_RETURN = 10  # percent: from here it visibly differs from the change in price
_NOISE = 1e-6  # of a part of the change, over the volatility
_TIE = 1e-9  # two names for one model differ by no more


def status(tab: ModelTab, newest: date) -> str | None:
    """What a status other than `ok` means here."""
    latest = tab.latest
    if latest["status"] == "ok":
        return None
    stands_in = latest["status"] == "fallback" and latest["by_ewma"]
    meaning = "EWMA stands in" if stands_in else STATUSES[latest["status"]].capitalize()
    text = f"{meaning}: {reason(latest['reason'])}."
    if not tab.is_held:
        return text
    made = latest["frozen_since"] or latest["as_of"]
    when = f"from before {made}" if latest["frozen_since"] else f"from {made}"
    age = f", {counted((newest - made).days, 'day')} behind the newest results" * (made < newest)
    return f"{text} The figures below are not current: they date {when}{age}."


def why_it_moved(tab: ModelTab) -> list[str]:
    """The change since the session before, and the last return. Nothing for an old forecast."""
    latest, unit = tab.latest, tab.unit
    if tab.is_held or latest["volatility"] is None:
        return []
    day, move, before = latest["as_of"], latest["daily_return"], latest["previous_volatility"]
    if latest["change"] is None:
        moved = "There is no forecast of the session before to compare with."
    elif abs(latest["change"]) < 0.05:
        moved = "Volatility has hardly changed since the session before."
    else:
        cause = f", mostly from {latest['cause']}" if latest["cause"] else ""
        moved = f"Volatility changed by {change(latest['change'])} in a session{cause}."
    noun = tab.moves.removesuffix("s")
    if move is None:
        return [moved, f"Screening found no {noun} for {day}, as after a gap or a bad price."]
    amount = signed(move, unit)
    if tab.model.returns == "log":
        noun = "log return"
        if abs(move) >= _LARGE_LOG_RETURN:
            amount += f" (the price went to {figure(np.exp(move / 100))}x)"
    if before:
        amount += f", or {figure(abs(move) / before, digits=2)} times the volatility before it"
    return [moved, f"The last {noun}, on {day}, was {amount}."]


def parts_of_change(tab: ModelTab) -> dict[str, str]:
    """From the earlier forecast to this one, in the order in which the parts are worked out."""
    latest = tab.latest
    if latest["change"] is None or any(latest[name] is None for name in _PARTS):
        return {}
    noise = _NOISE * latest["volatility"]
    return {
        "A session earlier": figure(latest["previous_volatility"]),
        **{title: signed(latest[n] * (abs(latest[n]) > noise)) for n, title in _PARTS.items()},
        "Now": figure(latest["volatility"]),
    }


def ranking(tab: ModelTab, tabs: Sequence[ModelTab]) -> str | None:
    """Which of the models of this one's returns has forecast best. Backticks mark a command."""
    rivals = [other for other in tabs if other.model.returns == tab.model.returns]
    if len(rivals) < 2:
        return None
    scores = sorted((t.score for t in rivals if t.score), key=lambda score: score["qlike"])
    if not scores:
        return (
            "No model can be called better yet: they have not been scored on the same "
            f"{fewest_to_compare(1)} sessions."
        )
    best, second = scores[:2]
    sessions, lead = counted(best["forecasts"], "session"), second["qlike"] - best["qlike"]
    if lead <= _TIE:
        return f"{best['model']} and {second['model']} have forecast alike over {sessions}."
    evidence = f"its QLIKE loss is {figure(lead, digits=2)} below that of {second['model']}"
    if best["forecasts"] < WANTED_FORECASTS:
        return (
            f"{best['model']} leads after {sessions} ({evidence}), "
            f"but it takes {WANTED_FORECASTS} to call a model better."
        )
    test = printable(command_on("backtest", best["symbol"]))
    return (
        f"The {'better' if len(scores) == 2 else 'best'} model so far is {best['model']}: over the "
        f"same {sessions}, {evidence}. `{test}` tests whether that is more than chance."
    )
