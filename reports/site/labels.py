"""Numbers and codes, as the pages spell them."""

import math

MISSING = "\N{EN DASH}"

STATUSES = {
    "ok": "the model's own forecast",
    "fallback": "another forecast stands in",
    "suspect": "a price is in doubt",
    "stale": "an old forecast is held",
    "unavailable": "no forecast",
}
_REASONS = {
    "short_history": "the history is too short",
    "illiquid": "the price moves too rarely",
    "no_clustering": "the fit found no clustering",
    "unresponsive": "the model is far below EWMA, so it is raised to a third of that",
    "not_converged": "the fit reached no verified optimum",
    "missing_regressor": "the regressor's prices are missing",
    "missing_market": "the index has no recent prices, so the ensemble does without it",
    "unsettled_move": "an unsettled price alert still moves the forecast",
    "non_positive": "a recent price was zero or negative",
    "move_across_gap": "the price moved far while it was missing",
    "after_gap": "prices resumed only lately",
    "first_price": "the first price is far from the next",
    "not_daily": "prices are weekly or rarer",
    "frozen_price": "the price is frozen",
    "no_new_price": "prices have stopped arriving",
    "no_prices": "no price has arrived",
    "not_run": "the newest prices are not fitted yet",
}


def reason(code: str) -> str:
    """A `reason` of the tables, as a clause."""
    return _REASONS.get(code, code.replace("_", " "))


def figure(value: float | None, unit: str = "", digits: int = 3) -> str:
    """At least so many significant digits, with an exponent only at the extremes."""
    if value is None:
        return MISSING
    if value == 0:
        return f"0{unit}"
    if not 1e-5 <= abs(value) < 1e9:
        return f"{value:.{digits - 1}e}{unit}"
    return fixed(value, max(0, digits - 1 - math.floor(math.log10(abs(value))))) + unit


def fixed(value: float | None, places: int) -> str:
    """So many decimals."""
    return MISSING if value is None else f"{value:,.{places}f}"


def p_value(value: float | None) -> str:
    """Four decimals, which is all that a verdict needs."""
    return "<0.0001" if value is not None and value < 1e-4 else fixed(value, 4)
