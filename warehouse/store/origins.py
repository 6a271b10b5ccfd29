"""The `origins` table: where stored prices came from."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from functools import cmp_to_key

import numpy as np
import polars as pl
from numpy.typing import NDArray

from schemas.delivery import Document, Origin
from warehouse.store.change_log import ChangeLog
from warehouse.store.database import Database
from warehouse.store.tables import TABLES


class Origins:
    """All known origins, and those of the delivery that is being merged."""

    def __init__(
        self, database: Database, documents: Iterable[Document], run_id: str, calendar: str | None
    ) -> None:
        self._database = database
        self._documents = {document.name: document for document in documents}
        self._run_id, self._calendar = run_id, calendar
        self._stored = database.query("FROM origins ORDER BY origin_id")
        self._ids: dict[str, int] = dict(self._stored.select("origin", "origin_id").iter_rows())
        self.earlier = self._stored.filter(pl.col("document").is_in(list(self._documents)))
        self.delivered: dict[int, Origin] = {}

    def __getitem__(self, origin_id: int) -> Origin:
        found = self.delivered.get(origin_id) or self.before(origin_id)
        assert found is not None
        return found

    def before(self, origin_id: int) -> Origin | None:
        """The origin as it was before this delivery; None if it is new."""
        return (
            Origin(**self._stored.row(origin_id, named=True))
            if origin_id < self._stored.height
            else None
        )

    def names(self, origin_ids: pl.Series) -> pl.Series:
        """The origins with these ids."""
        return pl.Series(list(self._ids), dtype=pl.String).gather(origin_ids)

    def overrides(self, one: int, other: int) -> bool:
        """Whether the first origin's prices prevail over the second's."""
        return one == other or self[one].overrides(self[other])

    def ranks(self) -> NDArray[np.intp]:
        """By id, each delivered origin's place by last date, and below that by precedence."""
        by_date = self.frame().sort("last_date", "modified", "origin")["origin_id"].to_list()
        by_precedence = sorted(by_date, key=cmp_to_key(lambda *two: self.overrides(*two) * 2 - 1))
        ranks = np.zeros((2, len(self._ids)), np.intp)
        ranks[0, by_date] = ranks[1, by_precedence] = np.arange(len(by_date))
        return ranks

    def note(
        self,
        name: str,
        first: date | None = None,
        last: date | None = None,
        final_row: tuple[str, date] | None = None,
    ) -> int:
        """Count an origin, and a stretch of its accepted rows, as delivered. Returns its id."""
        origin_id = self._ids.setdefault(name, len(self._ids))
        origin = self.delivered.get(origin_id)
        if origin is None:
            document, before = self._document_of(name), self.before(origin_id)
            origin = Origin(
                origin_id,
                name,
                document.name,
                document.modified,
                self._run_id,
                self._calendar,
                earliest_date=before.earliest_date if before else None,
                # A short reply does not take back how far a live source has got.
                last_date=before.last_date if before and document.live else None,
            )
        if first and last and final_row:
            origin = replace(
                origin,
                earliest_date=min(first, origin.earliest_date or first),
                first_date=min(first, origin.first_date or first),
                last_date=max(last, origin.last_date or last),
                final_symbol=final_row[0],
                final_date=final_row[1],
            )
        self.delivered[origin_id] = origin
        return origin_id

    def frame(self) -> pl.DataFrame:
        """The delivered origins."""
        return _frame(self.delivered.values())

    def save(self, log: ChangeLog, refused: set[int]) -> None:
        """Store the delivered origins. One with a refused series has got no further."""
        before = {
            origin_id: self.before(origin_id)
            or replace(origin, earliest_date=None, first_date=None, last_date=None)
            for origin_id, origin in self.delivered.items()
        }
        self.delivered |= {origin_id: before[origin_id] for origin_id in refused}
        log.keep("origins", _frame(before.values()), "origin_id")
        self._database.upsert("origins", self.frame(), "origin_id")

    def _document_of(self, origin: str) -> Document:
        """An origin's name is its document's, and then any archive rank's or sheet's."""
        if len(self._documents) == 1:
            return next(iter(self._documents.values()))
        prefixes = (origin[:length] for length in range(len(origin), 0, -1))
        return self._documents[next(name for name in prefixes if name in self._documents)]


def _frame(origins: Iterable[Origin]) -> pl.DataFrame:
    return pl.DataFrame(list(map(vars, origins)), dict(TABLES["origins"]))
