"""What the steps of merging one delivery share."""

import polars as pl

from schemas.acceptance import REJECTIONS, as_rejections
from schemas.errors import VolmillError
from warehouse.store.change_log import Journal
from warehouse.store.database import Database
from warehouse.store.intake import Added, Intake
from warehouse.store.origins import Origin, Origins
from warehouse.store.symbols import Symbols


class Transaction:
    """The bookkeeping tables in memory, and what has happened so far."""

    def __init__(self, database: Database, intake: Intake) -> None:
        self.database, self.intake = database, intake
        self.live = any(document.live for document in intake.documents)
        self.symbols = Symbols(database)
        self.origins = Origins(database, intake.documents, intake.run_id, intake.calendar)
        self.misread = set(self.origins.stored_of(intake.misread)["origin_id"])
        self.journal = Journal()
        self.added = Added()
        self.rejected = [pl.DataFrame(schema=REJECTIONS)]
        self.refused: set[int] = set()

    def reject(self, rows: pl.DataFrame, reason: str) -> None:
        """Reject rows that have `symbol_id` and `origin_id`."""
        if rows.height:
            names = {each: self.origins[each].origin for each in rows["origin_id"].unique()}
            named = rows.with_columns(
                symbol=self.symbols.names(rows["symbol_id"]),
                origin=pl.col("origin_id").replace_strict(names),
                text=pl.col("text") if "text" in rows.columns else pl.lit(None, pl.String),
            )
            self.rejected.append(as_rejections(named, reason))

    def refuse(self, origin: Origin, error: VolmillError) -> None:
        """Report a series that was not stored. Its file is read again until that is mended."""
        self.refused.add(origin.origin_id)
        self.added.errors.append(error)
