"""The basis of a symbol's prices: the factor by which splits and dividends have scaled them."""

import json
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from warehouse.restatement.comparison import differ, mends_a_jump
from warehouse.restatement.history import ADJUSTED, CLOSE, History, Indices

ALL_DAYS = np.iinfo(np.int32).max
SAME_BASIS = 1e-4  # relative; a re-based price was rounded again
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
    """The column and factor that bring each of a symbol's earlier bases onto the stored one.

    A file of a day or two cannot show its basis. Read again after a split, it would pass for a
    correction.
    """

    factors: list[tuple[int, float]] = field(default_factory=list)

    @classmethod
    def parse(cls, text: str | None) -> Self:
        """From `symbols.earlier_bases`."""
        return cls([(column, factor) for column, factor in json.loads(text or "[]")])

    def text(self) -> str | None:
        """For `symbols.earlier_bases`."""
        return json.dumps(self.factors[-BASES_KEPT:]) if self.factors else None

    def add(self, scaling: Scaling) -> None:
        """Note the basis of rows that this scaling brought onto the stored one."""
        if not self._knows(scaling.column, scaling.factor):
            self.factors.append((scaling.column, float(scaling.factor)))

    def follow(self, rebasing: Scaling) -> None:
        """The stored rows have moved to a new basis."""
        self.factors = [
            (column, float(factor * rebasing.factor) if column == rebasing.column else factor)
            for column, factor in self.factors
        ]
        self.add(rebasing)

    def repeated(self, stored: History, at: Indices, rows: History) -> list[Scaling]:
        """The scalings under which `rows` only repeat the stored ones `at` their days, if any."""
        scalings = []
        for column in (CLOSE, ADJUSTED) if self.factors else ():
            prices, new = stored.values[:, column], rows.values[:, column]
            old = prices[at]
            if not differ(old, new).any():
                continue
            neighbours = np.append(prices[: at[0]][-1:], prices[at[-1] + 1 :][:1])
            mends = any(mends_a_jump(old[0], new[0], price) for price in neighbours)
            if mends or not new.all() or not all(self._knows(column, r) for r in old / new):
                return []
            scalings.append(Scaling(column, old[0] / new[0]))
        return scalings

    def _knows(self, column: int, factor: float) -> bool:
        return any(c == column and abs(factor / f - 1) < SAME_BASIS for c, f in self.factors)
