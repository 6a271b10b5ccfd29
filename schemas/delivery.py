"""What every source hands over, before validation."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from schemas.errors import VolmillError

RAW_PRICES = pl.Schema(
    {
        "origin": pl.String,  # the file, archive member, redacted URL or query that held the row
        "line": pl.Int64,  # counted from 1, as an editor or a spreadsheet shows it
        "symbol": pl.String,
        "date": pl.Date,
        "close": pl.Float64,
        "adj_close": pl.Float64,
        "high": pl.Float64,
        "low": pl.Float64,
        "volume": pl.Float64,
        "previous_close": pl.Float64,
        "split": pl.Float64,  # new shares per old share, on the ex-date; null on other days
        "dividend": pl.Float64,  # cash per share, on the ex-date; null on other days
        "text": pl.String,  # the row as it came; may be null where the row is plainly sound
        "problem": pl.String,  # why the row could not be read: bad_date, bad_number, ...
    }
)


@dataclass(frozen=True)
class Delivery:
    """Rows that are stored together or not at all.

    Each chunk has the columns of RAW_PRICES and a bounded size. The columns from `adj_close` to
    `dividend` are left out where the source lacks them. A row whose price is marked as missing is
    no row. Iterating may raise VolmillError.
    """

    chunks: Iterable[pl.DataFrame]
    # Symbols that only a file's name vouches for: many vendors name every file alike.
    guessed_symbols: frozenset[str] = frozenset()
    # The files that the rows come from; none for a live source.
    paths: tuple[Path, ...] = ()


@dataclass(frozen=True)
class UnreadableFile:
    """A file that gave no rows, and why."""

    path: Path
    error: VolmillError
