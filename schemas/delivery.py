"""What sources hand to the price store, and what the store says that it did."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import polars as pl

from schemas.errors import VolmillError
from schemas.price_columns import VALUE_COLUMNS

# Files this close in time were copied or checked out together: their times say nothing.
COPIED_TOGETHER_NS = 60 * 10**9

RAW_PRICES = pl.Schema(
    {
        "origin": pl.String,  # the file, archive member, redacted URL or query that held the row
        "line": pl.Int64,  # counted from 1, as an editor or a spreadsheet shows it
        "symbol": pl.String,
        "date": pl.Date,
        **dict.fromkeys(VALUE_COLUMNS, pl.Float64),
        "text": pl.String,  # the row as it came; may be null where the row is plainly valid
        "problem": pl.String,  # why the row could not be read: bad_date, bad_number, ...
    }
)


@dataclass(frozen=True)
class Document:
    """The store's record of a file, or of a request to a live source, as it was last read."""

    name: str  # a path relative to the project where it can be, or a live origin
    modified: int  # nanoseconds since 1970: the file's time, or the request's
    live: bool = False
    stamp: str = ""  # size and times: while they are unchanged, the content is not hashed
    digest: str = ""
    layout: str = ""  # the settings that decide how the content is read
    options: str = ""  # the source's other settings
    reread_on: date | None = None  # as when a row that was dated in the future falls due
    empty: bool = False  # it has never given a row with this layout


@dataclass(frozen=True)
class Origin:
    """A file, a sheet, an archive's member or a request, as it was last read."""

    origin_id: int
    origin: str
    document: str
    modified: int
    run_id: str
    calendar: str | None
    earliest_date: date | None = None
    first_date: date | None = None
    last_date: date | None = None
    # Of its last accepted row, by which a version that is cut short can be told.
    final_symbol: str | None = None
    final_date: date | None = None

    def overrides(self, other: "Origin") -> bool:
        """Whether this origin's prices prevail, whichever of the two was read first."""
        together = self.run_id == other.run_id
        if together and abs(self.modified - other.modified) < COPIED_TOGETHER_NS:
            mine, theirs = self.last_date or date.min, other.last_date or date.min
            if mine != theirs:
                return mine > theirs
        if self.modified != other.modified:
            return self.modified > other.modified
        return not together or self.origin >= other.origin


@dataclass(frozen=True)
class Delivery:
    """Rows that are stored together or not at all.

    Each chunk has the columns of RAW_PRICES, less the numbers that the source lacks, and a bounded
    size. A row whose price is marked as missing is no row. Iterating may raise VolmillError.
    """

    chunks: Iterable[pl.DataFrame]
    # Symbols taken from a file's name, which must agree with stored prices.
    guessed_symbols: frozenset[str] = frozenset()
    paths: tuple[Path, ...] = ()  # none for a live source
    documents: Sequence[Document] = ()


@dataclass
class IngestResult:
    """What one delivery, or all of a run's, changed in the store, and what could not be stored."""

    files_read: int = 0
    files_unchanged: int = 0
    prices_added: int = 0
    prices_revised: int = 0
    rows_rejected: int = 0  # for the first time
    rebased: set[str] = field(default_factory=set)
    errors: list[VolmillError] = field(default_factory=list)
    still_trading: set[str] = field(default_factory=set)  # on the day that was asked for
    left_gap: bool = False  # a symbol is new, or its rows begin after the stored ones end
    withdrew: bool = False  # rows were taken out, so other files are due to be read again

    @property
    def symbols_rebased(self) -> int:
        """How many symbols were put on another basis."""
        return len(self.rebased)

    def add(self, other: "IngestResult") -> None:
        """Count a delivery's changes too."""
        self.prices_added += other.prices_added
        self.prices_revised += other.prices_revised
        self.rows_rejected += other.rows_rejected
        self.rebased |= other.rebased
        self.errors += other.errors
        self.withdrew |= other.withdrew
