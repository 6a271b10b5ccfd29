"""What the store is given, and what it says it did."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import polars as pl

from schemas.document import Document
from schemas.errors import VolmillError


@dataclass(frozen=True)
class Intake:
    """A delivery whose rows have been checked one by one."""

    chunks: Iterable[tuple[pl.DataFrame, pl.DataFrame]]  # as `split_unsound` gives them
    documents: Sequence[Document]
    run_id: str
    calendar: str | None = None
    guessed_symbols: frozenset[str] = frozenset()
    # Documents whose content is as it was, read under other settings: the old reading was wrong.
    misread: frozenset[str] = frozenset()


@dataclass
class Added:
    """Counts of what a delivery changed, and the series in it that were refused."""

    prices_added: int = 0
    prices_revised: int = 0
    rows_rejected: int = 0
    unjoined: bool = False  # a symbol is new, or its rows begin after the stored ones end
    withdrew: bool = False  # rows of a misreading were taken back, so all files are due again
    rebased: set[str] = field(default_factory=set)
    errors: list[VolmillError] = field(default_factory=list)
