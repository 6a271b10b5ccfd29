"""What users decide about prices and symbols, as decisions.csv records it."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, ConfigDict

Action = Literal["accept", "exclude", "remove", "rename", "delist"]


class Decision(BaseModel):
    """One line of the file."""

    model_config = ConfigDict(frozen=True)

    symbol: str
    date: dt.date | None = None  # of the move; or the first that is removed
    decision: Action
    end: dt.date | None = None  # the last date that is removed
    new_symbol: str | None = None


@dataclass(frozen=True)
class Amendments:
    """The decisions that change what is stored and fetched.

    A removal covers the rows of its symbol and of that symbol's earlier names, but not those of
    a later name: the old one may have passed to another firm.
    """

    removals: Sequence[tuple[str, dt.date, dt.date]] = ()  # symbol, first and last date
    renames: Mapping[str, str] = field(default_factory=dict)  # each old name's next one
    delisted: frozenset[str] = frozenset()

    def names_from(self, symbol: str) -> list[str]:
        """The symbol and its later names, up to the first that comes twice."""
        names = [symbol]
        while names[-1] in self.renames and names[-1] not in names[:-1]:
            names.append(self.renames[names[-1]])
        return names

    @property
    def newest_names(self) -> dict[str, str]:
        """What each renamed symbol is called now."""
        return {old: self.names_from(old)[-1] for old in self.renames}

    @property
    def not_fetched(self) -> frozenset[str]:
        """The symbols that no live source is asked for."""
        always = [dt.date.min, dt.date.max]
        return self.delisted | {symbol for symbol, *dates in self.removals if dates == always}
