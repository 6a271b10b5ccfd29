"""The text of the commands that record a decision."""

from datetime import date
from pathlib import Path

import polars as pl

from reports.text.formatting import counted, printable, some_of
from schemas.decisions import Decision
from schemas.settings.project import Project

_MEANINGS = {"accept": "the move is real", "exclude": "the move is no return"}


def refusal(symbol: str, day: date, action: str, alerts: pl.DataFrame, priced: bool) -> str | None:
    """Why there is nothing to decide on that day, given all of the symbol's alerts."""
    kinds = alerts.filter(date=day)["kind"]
    if kinds.is_empty() and not priced:
        dates = alerts.filter(settled=False)["date"].cast(pl.String).to_list()
        hint = f"Its open alerts are on {some_of(dates)}." if dates else "It has no open alerts."
        return f"{symbol} has no alert and no price on {day}. {hint}"
    if kinds.first() in ("frozen", "filled"):
        return (
            f"{symbol}'s price did not move on {day}, so there is no move to {action}. "
            "If the prices are wrong, run again with the right ones."
        )
    return None


def confirmation(symbol: str, day: date, action: str, alerts: pl.DataFrame, path: Path) -> str:
    """What was recorded, and where."""
    lines = [
        f"{symbol} {day}: {_MEANINGS[action]}.",
        *(f"The alert read: {text}" for text in alerts.filter(date=day)["evidence"][:1]),
        f"Recorded in {path}; keep that file under version control.",
        "The next `volmill run` applies it, and so does any later backfill.",
    ]
    return "\n".join(map(printable, lines))


def describe_amendment(decision: Decision, prices: int, project: Project) -> str:
    """What `remove`, `rename` or `delist` did."""
    symbol, count = decision.symbol, counted(prices, "price")
    since = f" from {decision.date}" if decision.date else ""
    until = f" up to {decision.end}" if decision.end else ""
    lines = [
        {
            "remove": f"Removed {count} of {symbol}{since}{until}; they will stay out.",
            "rename": f"Joined {count} of {symbol} to {decision.new_symbol}, with its forecasts "
            f"and decisions. Later prices of {symbol} go there too.",
            "delist": f"{symbol} is delisted: it keeps its history, and no new price is expected.",
        }[decision.decision],
        f"Recorded in {project.decisions_path}. To take it back, run `volmill undo` or delete "
        "its line.",
    ]
    if decision.new_symbol and symbol in project.named_symbols:
        lines.append(f"volmill.toml still names {symbol}: change it to {decision.new_symbol}.")
    return "\n".join(lines)
