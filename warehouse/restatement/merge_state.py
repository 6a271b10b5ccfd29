"""What the steps of merging one delivery share."""

from dataclasses import asdict

import polars as pl

from schemas.delivery import Delivery, IngestResult, Origin
from schemas.errors import VolmillError
from schemas.price_rules import REJECTIONS, as_rejections
from schemas.settings.source import Source
from warehouse.store.change_log import ChangeLog
from warehouse.store.database import Database
from warehouse.store.origins import Origins
from warehouse.store.symbols import Symbols
from warehouse.store.tables import TABLES


class MergeState:
    """The bookkeeping tables in memory, and what has happened so far."""

    def __init__(self, database: Database, delivery: Delivery, source: Source, run_id: str) -> None:
        self.database, self.delivery, self.source, self.run_id = database, delivery, source, run_id
        self.documents = pl.DataFrame(map(asdict, delivery.documents), dict(TABLES["documents"]))
        self.live = self.documents["live"].any()
        self.symbols = Symbols(database)
        self.origins = Origins(database, delivery.documents, run_id, source.calendar)
        # Unchanged files under new layout settings: what was stored from them is taken to be wrong.
        misread = database.query(
            "SELECT origin_id FROM documents old JOIN new USING (name, digest) "
            "JOIN origins ON document = name WHERE old.layout <> new.layout AND NOT new.live",
            new=self.documents,
        )
        self.misread = set(misread["origin_id"])
        self.log = ChangeLog(database, run_id)
        self.result = IngestResult()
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
        self.result.errors.append(error)
