"""Numbers and codes, as the pages spell them. No script rounds a figure, so each has one value."""

import math

from schemas.settings.portfolio import WORST_SESSIONS

MISSING = "\N{EN DASH}"

STATUSES = {
    "ok": "the model's own forecast",
    "fallback": "another forecast stands in",
    "suspect": "a price is in doubt",
    "stale": "an old forecast is held",
    "unavailable": "no forecast",
}
_ALERT_KINDS = {
    "glitch": "bad price",
    "unit_change": "change of unit",
    "frozen": "frozen price",
    "filled": "repeated prices",
    "non_positive": "zero or negative price",
}
_ALERT_ACTIONS = {
    "filter_only": "in the forecast, not in the fit",
    "excluded": "left out",
}


def alert_kind(code: str) -> str:
    """What screening saw."""
    return _ALERT_KINDS.get(code, code.replace("_", " "))


def alert_action(code: str) -> str:
    """What it did about it."""
    return _ALERT_ACTIONS.get(code, code.replace("_", " "))


def scenario(name: str) -> str:
    """A built-in stress in words; a user's by its name."""
    if (sessions := WORST_SESSIONS.get(name)) is None:
        return name
    return f"Worst {sessions} sessions" if sessions > 1 else "Worst session"


def figure(value: float | None, unit: str = "", digits: int = 3) -> str:
    """At least so many significant digits, with an exponent only at the extremes."""
    if value is None or not math.isfinite(value):
        return MISSING
    if value == 0:
        return f"0{unit}"
    if not 1e-5 <= abs(value) < 1e9:
        return f"{value:.{digits - 1}e}{unit}"
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}{unit}"


def signed(value: float | None, unit: str = "") -> str:
    """A figure with its sign, even if that is plus."""
    return "+" * (value is not None and 0 < value < math.inf) + figure(value, unit)


def fixed(value: float | None, places: int) -> str:
    """So many decimals, unless the value is too large to spell out."""
    return f"{value:z,.{places}f}" if value is not None and abs(value) < 1e12 else figure(value)


def change(percent: float | None) -> str:
    """Such as "+2.5%"."""
    if percent is None or not math.isfinite(percent):
        return MISSING
    return f"{'+' * (percent >= 0.05)}{fixed(percent, 1)}%"


def p_value(value: float | None) -> str:
    """Four decimals, which is all that a verdict needs."""
    return "<0.0001" if value is not None and value < 1e-4 else fixed(value, 4)
