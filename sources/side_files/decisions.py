"""decisions.csv: settled price alerts, and symbols that were removed, renamed or delisted."""

import fcntl
import getpass
import os
from collections.abc import Callable
from datetime import UTC, date, datetime
from pathlib import Path
from typing import get_args

import polars as pl

from schemas.decisions import Action, Amendments, Decision
from schemas.errors import VolmillError
from sources.side_files.dated_rows import (
    FORMULA_START,
    as_typed,
    read_dated_rows,
    read_dates,
    refuse,
    refuse_conflicts,
)

_SCHEMA = pl.Schema(
    {"symbol": pl.String, "date": pl.Date, "decision": pl.String}
    | {"end": pl.Date, "new_symbol": pl.String}
)
_LAYOUT = "symbol,date,decision"
_ON_A_MOVE = pl.col("decision").is_in(["accept", "exclude"])


def read_decisions(path: Path) -> pl.DataFrame:
    """`symbol`, `date` and `decision` of the settled moves. No rows if there is no file."""
    moves = _read(path).filter(_ON_A_MOVE)
    return moves.select("symbol", "date", "decision").unique().sort("symbol", "date")


def read_amendments(path: Path) -> Amendments:
    """The removals, renames and delistings."""
    return _amendments(path, _read(path))


def record_decision(path: Path, decision: Decision) -> None:
    """Add a decision, with who made it and when. It replaces an earlier one on the same move."""
    signed = _frame(decision).with_columns(
        decided_by=pl.lit(_user()), decided_at=pl.lit(f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}")
    )

    def add(rows: pl.DataFrame) -> pl.DataFrame:
        key = ["symbol", "date"] if signed.select(_ON_A_MOVE).item() else _SCHEMA.names()
        rivals = rows.filter(signed.select(_ON_A_MOVE).item() == _ON_A_MOVE)
        earlier = rivals.join(signed, on=key, how="semi", nulls_equal=True)
        notes = earlier.drop(signed.columns, strict=False).head(1)
        others = rows.join(earlier, on=_SCHEMA.names(), how="anti", nulls_equal=True)
        return pl.concat([others, signed.hstack(notes) if notes.height else signed], how="diagonal")

    _rewrite(path, add)


def forget_decision(path: Path, decision: Decision) -> None:
    """Take a decision's line out."""
    line = _frame(decision)
    _rewrite(path, lambda rows: rows.join(line, on=line.columns, how="anti", nulls_equal=True))


def _frame(decision: Decision) -> pl.DataFrame:
    return pl.DataFrame([decision.model_dump()], _SCHEMA)


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return str(os.getuid())


def _rewrite(path: Path, change: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
    """Columns of notes are kept."""
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)  # two commands at once would lose one decision
        rows = change(_read(path)).sort("symbol", "date", maintain_order=True)
        _amendments(path, rows)
        unused = [name for name in ("end", "new_symbol") if rows[name].is_null().all()]
        draft = path.resolve().with_name(f".{path.name}.new")
        guarded = pl.col(pl.String).str.replace(f"^({FORMULA_START})", "'$1")
        rows.drop(unused).with_columns(guarded).write_csv(draft)
        draft.replace(path.resolve())
    finally:
        os.close(folder)


def _read(path: Path) -> pl.DataFrame:
    if not path.exists() or not path.read_bytes().strip():
        return pl.DataFrame(schema=_SCHEMA)
    facts = read_dated_rows(path, _LAYOUT, {"action": "decision"}, dated=False)
    if "decision" not in facts.columns:
        raise VolmillError(f"{path}: no decision column. Its first line should be {_LAYOUT}")
    absent = [name for name in _SCHEMA if name not in facts.columns]
    facts = facts.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
    decision = facts["decision"].str.to_lowercase()
    known = decision.is_in(get_args(Action)).fill_null(False)
    refuse(path, facts, ~known, "decision", "accept, exclude, remove, rename or delist")
    facts = facts.with_columns(
        decision, as_typed("new_symbol"), end=read_dates(path, facts, "end", required=False)
    )
    moves, renames = facts.filter(_ON_A_MOVE), facts.filter(decision="rename")
    refuse(path, moves, moves["date"].is_null(), "date", "a date such as 2024-03-28")
    refuse(path, renames, renames["new_symbol"].is_null(), "new_symbol", "the new name")
    refuse(path, facts, (facts["end"] < facts["date"]).fill_null(False), "end", "a later date")
    refuse_conflicts(path, moves, "decision")
    return facts.drop("line")


def _amendments(path: Path, rows: pl.DataFrame) -> Amendments:
    steps: dict[str, str] = {}
    for old, new in rows.filter(decision="rename").select("symbol", "new_symbol").iter_rows():
        if steps.setdefault(old, new) != new:
            raise VolmillError(f"{path}: {old} is renamed to {steps[old]} and to {new}. Keep one.")
    removals = rows.filter(decision="remove").select(
        "symbol", pl.col("date").fill_null(date.min), pl.col("end").fill_null(date.max)
    )
    delisted = frozenset(rows.filter(decision="delist")["symbol"])
    amendments = Amendments(sorted(set(removals.rows())), steps, delisted)
    for names in map(amendments.names_from, steps):
        if names[-1] in names[:-1]:
            raise VolmillError(
                f"{path}: renaming {' to '.join(names)} goes in a circle. To take a rename "
                "back, use `volmill undo` or delete its line."
            )
    return amendments
