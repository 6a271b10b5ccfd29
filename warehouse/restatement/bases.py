"""The basis of a symbol's prices: the factor by which splits and dividends have scaled them."""

import json
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from warehouse.restatement.comparison import Floats
from warehouse.restatement.history import History

ALL_DAYS = np.iinfo(np.int32).max
SAME_BASIS = 1e-4  # relative
BASES_KEPT = 40  # ten years of quarterly dividends


@dataclass(frozen=True)
class Scaling:
    """A change of basis for the close or the adjusted close, up to a day."""

    column: int
    factor: float
    through: int = ALL_DAYS

    def apply(self, rows: History) -> None:
        """Scale the rows in place."""
        rows.scale(self.column, self.factor, rows.days <= self.through)


@dataclass
class EarlierBases:
    """What brings each of a symbol's earlier bases onto the stored one.

    Each reaches `through` the last day that can have been quoted on that basis.
    """

    scalings: list[Scaling] = field(default_factory=list)

    @classmethod
    def parse(cls, text: str | None) -> Self:
        """From `symbols.earlier_bases`."""
        return cls([Scaling(*each) for each in json.loads(text or "[]")])

    def text(self) -> str | None:
        """For `symbols.earlier_bases`."""
        kept = [(each.column, each.factor, each.through) for each in self.scalings[-BASES_KEPT:]]
        return json.dumps(kept) if kept else None

    def add(self, scaling: Scaling, last_day: int, tolerance: float = SAME_BASIS) -> None:
        """Note the basis from which this scaling brought rows that end on `last_day`."""
        column, through = scaling.column, int(min(scaling.through, last_day))
        for index, known in enumerate(self.scalings):
            if known.column == column and abs(scaling.factor / known.factor - 1) < tolerance:
                self.scalings[index] = Scaling(column, known.factor, max(known.through, through))
                return
        self.scalings.append(Scaling(column, float(scaling.factor), through))

    def follow(self, rebasing: Scaling, last_day: int) -> None:
        """A download up to `last_day` has moved the stored rows to a new basis."""
        self.scalings = [
            Scaling(each.column, float(each.factor * rebasing.factor), each.through)
            if each.column == rebasing.column
            else each
            for each in self.scalings
        ]
        self.add(rebasing, last_day)

    def factors(self, column: int, day: int) -> Floats:
        """Those that a price of this day may need."""
        return np.array(
            [s.factor for s in self.scalings if s.column == column and day <= s.through]
        )
