"""decisions.csv: the price alerts that a person has settled."""

import fcntl
import os
from datetime import date
from pathlib import Path

import polars as pl

from schemas.errors import VolmillError
from sources.side_files.dated_rows import FORMULA_START, read_dated_rows, refuse, refuse_conflicts

_SCHEMA = pl.Schema({"symbol": pl.String, "date": pl.Date, "decision": pl.String})
_LAYOUT = ",".join(_SCHEMA)


def read_decisions(path: Path) -> pl.DataFrame:
    """`symbol`, `date` and `decision`, which is accept or exclude. No rows if there is no file."""
    return _read(path).select(*_SCHEMA).unique().sort("symbol", "date")


def record_decision(path: Path, symbol: str, day: date, decision: str) -> None:
    """Add a decision, or replace the one on that symbol and date. Columns of notes are kept."""
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)  # two commands at once would lose one decision
        new = pl.DataFrame([(symbol, day, decision)], _SCHEMA, orient="row")
        rows = _read(path).update(new, on=["symbol", "date"], how="full").sort("symbol", "date")
        draft = path.resolve().with_name(f".{path.name}.new")
        guarded = pl.col(pl.String).str.replace(f"^({FORMULA_START})", "'$1")
        rows.with_columns(guarded).write_csv(draft)
        draft.replace(path.resolve())
    finally:
        os.close(folder)


def _read(path: Path) -> pl.DataFrame:
    if not path.exists() or not path.read_bytes().strip():
        return pl.DataFrame(schema=_SCHEMA)
    rows = read_dated_rows(path, _LAYOUT, {"action": "decision"})
    if "decision" not in rows.columns:
        raise VolmillError(f"{path}: no decision column. Its first line should be {_LAYOUT}")
    decision = rows["decision"].str.to_lowercase()
    known = decision.is_in(["accept", "exclude"]).fill_null(False)
    refuse(path, rows, ~known, "decision", "accept or exclude")
    rows = rows.with_columns(decision)
    refuse_conflicts(path, rows, "decision")
    return rows.drop("line")
