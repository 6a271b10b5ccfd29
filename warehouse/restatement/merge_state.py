"""What the steps of merging one delivery share."""

from dataclasses import asdict

import polars as pl

from schemas.delivery import Delivery, IngestResult, Origin
from schemas.errors import VolmillError
from schemas.price_rules import REJECTIONS, as_rejections
from schemas.settings.source import Source
from schemas.tables.prices import PriceRevisions
from warehouse.restatement.withheld import Withheld
from warehouse.store.change_log import ChangeLog
from warehouse.store.database import Database
from warehouse.store.origins import Origins
from warehouse.store.symbols import Symbols
from warehouse.store.tables import TABLES


class MergeState:
    """The bookkeeping tables in memory, and what has happened so far."""

    def __init__(
        self, database: Database, delivery: Delivery, source: Source, run_id: str, *, reread: bool
    ) -> None:
        self.database, self.delivery, self.source, self.run_id = database, delivery, source, run_id
        self.documents = pl.DataFrame(map(asdict, delivery.documents), dict(TABLES["documents"]))
        self.live = self.documents["live"].any()
        self.symbols = Symbols(database)
        self.origins = Origins(database, delivery.documents, run_id, source.calendar)
        self.reread = reread
        files = database.query(
            "SELECT origin_id, old.digest <> new.digest AS rewritten, "
            "old.layout <> new.layout AS new_layout, calendar FROM documents old "
            "JOIN new USING (name) JOIN origins ON document = name WHERE NOT new.live",
            new=self.documents,
        )
        # Unchanged files under new settings: what was stored from them is taken to be wrong.
        # A calendar decides on which date a time falls.
        unchanged = files.filter(rewritten=False)
        self.new_layout = unchanged["new_layout"].any()
        redated = pl.col("calendar").ne_missing(source.calendar)
        self.misread = set(unchanged.filter(pl.col("new_layout") | redated)["origin_id"])
        self.rewritten = set(files.filter(pl.col("rewritten") | reread)["origin_id"])
        self._unchanged = dict(
            files.select("origin_id", ~pl.col("rewritten") & ~pl.col("new_layout")).iter_rows()
        )
        self.withheld = Withheld(database, self.origins.earlier["origin_id"], let_in=reread)
        self.log = ChangeLog(database, run_id)
        self.result = IngestResult()
        self.rejected = [pl.DataFrame(schema=REJECTIONS)]
        self.refused: set[int] = set()

    def is_inherited(self, origin: Origin) -> bool:
        """Whether a file is as it was when a store since rebuilt or migrated took its rows."""
        before = self.origins.before(origin.origin_id)
        if self.live or before is None or before.final_date is not None:
            return False
        return bool(self._unchanged.get(origin.origin_id, origin.modified <= before.modified))

    def reject(self, rows: pl.DataFrame, reason: str | pl.Expr) -> None:
        """Reject rows that have `symbol_id` and `origin_id`."""
        if rows.height:
            named = rows.with_columns(
                symbol=self.symbols.names(rows["symbol_id"]),
                origin=self.origins.names(rows["origin_id"]),
                text=pl.col("text") if "text" in rows.columns else pl.lit(None, pl.String),
            )
            self.rejected.append(as_rejections(named, reason))

    def record(self, revisions: pl.DataFrame) -> None:
        """Add rows to `price_revisions`."""
        rows = revisions.with_columns(run_id=pl.lit(self.run_id))
        self.database.insert("price_revisions", PriceRevisions.checked(rows))
        self.log.table_changed("price_revisions")
        self.result.prices_revised += rows.height

    def shown(self, rows: pl.DataFrame) -> int:
        """How many of the rows belong to symbols that are not amended."""
        shown_as = self.symbols.table["shown_as"]
        if shown_as.null_count() == len(shown_as):
            return rows.height
        return shown_as.gather(rows["symbol_id"]).null_count()

    def refuse(self, origin: Origin, error: VolmillError) -> None:
        """Report a series that was not stored. Its file is read again until that is mended."""
        self.refused.add(origin.origin_id)
        self.result.errors.append(error)
