"""Rows that stay out for as long as their origin repeats them: undone ones, and held days."""

import polars as pl

from schemas.price_columns import NOISE, VALUE_COLUMNS
from warehouse.store.database import Database
from warehouse.store.price_rows import among
from warehouse.store.price_writes import KEY

UNDONE = "undone"
# An undone first load would otherwise make `rejected_prices` as large as the prices.
MOST_LISTED = 100_000


class Withheld:
    """The `withheld` table, as one delivery meets it."""

    def __init__(self, database: Database, origin_ids: pl.Series, *, let_in: bool) -> None:
        self._database = database
        if let_in:
            database.run(f"DELETE FROM withheld WHERE {among(origin_ids, 'origin_id')}")
        self._origin_ids = database.query(
            f"SELECT DISTINCT origin_id FROM withheld WHERE {among(origin_ids, 'origin_id')}"
        ).to_series()
        self._mended = pl.DataFrame(schema={"origin_id": pl.Int32, "withheld": pl.String})
        self._listed = 0

    def mark(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows, with the reason as `withheld` on those that repeat a withheld one."""
        if self._origin_ids.is_empty():
            return rows
        values = [name for name in VALUE_COLUMNS if name in rows.columns]
        same = " AND ".join(
            f"coalesce(abs(new.{name} - old.{name}) <= {NOISE} * abs(old.{name}), "
            f"{name != 'close'})"
            for name in values
        )
        met = self._database.query(
            f"SELECT row, origin_id, reason AS withheld, bool_or({same}) AS same FROM new "
            "JOIN (SELECT symbol_id, symbol FROM symbols) USING (symbol) "
            "JOIN withheld old USING (symbol_id, origin_id, date) GROUP BY ALL",
            new=rows.select("symbol", "origin_id", "date", *values).with_row_index("row"),
        )
        mended = met.filter(~pl.col("same")).select(self._mended.columns)
        self._mended = pl.concat([self._mended, mended]).unique()
        met = met.filter("same").sort("row")
        reasons = pl.Series("withheld", dtype=pl.String).clear(rows.height)
        return rows.with_columns(reasons.scatter(met["row"], met["withheld"]))

    def forget_mended(self) -> None:
        """Once all rows are marked: an origin that said something else is taken whole."""
        for origin_id, reason in self._mended.iter_rows():
            self._database.run(
                "DELETE FROM withheld WHERE origin_id = $id AND reason = $why",
                id=origin_id,
                why=reason,
            )

    def split(self, rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Of marked rows: those that may be stored, and those to list as rejected."""
        if "withheld" not in rows.columns:
            return rows, rows.clear().with_columns(withheld=pl.lit(None, pl.String))
        mended = self._mended.select(pl.struct(pl.all())).to_series().implode()
        out = pl.col("withheld").is_not_null() & ~pl.struct(self._mended.columns).is_in(mended)
        listed = rows.filter(out).head(MOST_LISTED - self._listed)
        self._listed += listed.height
        return rows.filter(~out).drop("withheld"), listed

    def add(self, rows: pl.DataFrame, reason: str) -> None:
        """Keep rows out until their origin gives another close."""
        kept = rows.select(*KEY, "origin_id", "close", reason=pl.lit(reason))
        self._database.insert("withheld", kept)

    def undone_gaps(self) -> pl.DataFrame:
        """Where an origin gave no valid price, to an effect that was undone."""
        return self._database.query(
            "SELECT DISTINCT symbol_id, origin_id, date FROM withheld "
            f"WHERE close IS NULL AND {among(self._origin_ids, 'origin_id')}"
        )
