"""The tables' `reason` codes, in words."""

_REASONS = {
    "short_history": "the history is too short",
    "illiquid": "the price hardly moves",
    "no_clustering": "the fit found no clustering",
    "unresponsive": "the model is far below EWMA, so it is raised to a floor",
    "not_converged": "the fit reached no verified optimum",
    "implausible": "the model is far above recent and usual moves, so it is cut to a ceiling",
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
    "delisted": "the symbol is delisted",
    # Of portfolios. The share that follows includes the positions of any worse status.
    "no_forecast": "positions have no forecast",
    "stale_positions": "positions hold an old forecast",
    "suspect_positions": "positions have a price in doubt or an old forecast",
    "fallback_positions": "positions have a forecast that is not ok",
    "no_shared_sessions": "the positions share no past sessions",
    "bad_positions": "the positions cannot be read",
    "failed": "an unexpected error stopped the portfolio",
}


def reason(text: str) -> str:
    """A `reason` as a clause. A portfolio's goes on after its code and a colon."""
    code, _, detail = text.partition(": ")
    clause = _REASONS.get(code, code.replace("_", " "))
    return f"{clause}, {detail}" if detail else clause
