"""The `symbols` table: each symbol's id, and what is known of its rows without reading them."""

import numpy as np
import polars as pl

from schemas.price_columns import NOISE, VALUE_COLUMNS
from warehouse.store.database import Database
from warehouse.store.digests import row_hashes
from warehouse.store.price_rows import in_groups, spans, stored_rows


def is_unadjusted(rows: pl.DataFrame) -> pl.Series:
    """Whether each row has an adjusted close that equals its close."""
    if "adj_close" not in rows.columns:
        return pl.repeat(False, rows.height, eager=True)
    gap = (rows["adj_close"] - rows["close"]).abs()
    return (gap <= NOISE * rows["close"].abs()).fill_null(False)


def summarise(rows: pl.DataFrame) -> pl.DataFrame:
    """The summary of rows that are grouped by `symbol_id`, in date order."""
    ids, starts, n_prices = spans(rows["symbol_id"])
    ends = starts + n_prices
    filled = np.zeros(len(ids), np.int32)
    for bit, name in enumerate(VALUE_COLUMNS):
        if name in rows.columns and rows[name].null_count() < rows.height:
            present = rows[name].is_not_null().to_numpy()
            filled |= np.logical_or.reduceat(present, starts).astype(np.int32) << bit
    return pl.DataFrame(
        {
            "symbol_id": ids,
            "first_date": rows["date"].gather(starts),
            "last_date": rows["date"].gather(ends - 1),
            "n_prices": n_prices,
            "filled": filled,
            "digest": np.bitwise_xor.reduceat(row_hashes(rows), starts),
            "ends_unadjusted": is_unadjusted(rows[ends - 1]),
        }
    )


class Symbols:
    """The table in memory for one transaction. A symbol's id is its row's index."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._stored = self.table = database.query("FROM symbols ORDER BY symbol_id")

    def register(self, names: pl.Series) -> None:
        """Give ids to new symbols; in sorted order, so that a sorted batch is a range of ids."""
        new = names.filter(~names.is_in(self.table["symbol"].implode())).unique().sort()
        rows = new.to_frame("symbol").with_columns(
            symbol_id=pl.int_range(pl.len()) + self.table.height, n_prices=0, filled=0, digest=0
        )
        rows = rows.cast({name: self.table.schema[name] for name in rows.columns})
        self.table = pl.concat([self.table, rows], how="diagonal", rechunk=True)

    def names(self, symbol_ids: pl.Series) -> pl.Series:
        """The symbols with these ids."""
        return self.table["symbol"].gather(symbol_ids)

    def update(self, rows: pl.DataFrame) -> None:
        """Overwrite the given columns of the rows with these `symbol_id`s."""
        self.table = self.table.update(rows, on="symbol_id", include_nulls=True)

    def extend(self, added: pl.DataFrame) -> None:
        """Take in the summary of rows that were added."""
        both = pl.concat([added, self.table[added["symbol_id"]].select(added.columns)])
        self.update(
            both.sort("last_date")
            .group_by("symbol_id")
            .agg(
                pl.min("first_date"),
                pl.max("last_date"),
                pl.sum("n_prices"),
                pl.col("filled").bitwise_or(),
                pl.col("digest").bitwise_xor(),
                pl.last("ends_unadjusted"),
            )
        )

    def recount(self, symbol_ids: pl.Series, rows: pl.DataFrame) -> None:
        """Summarise symbols anew from all of their rows, which may be none."""
        whole = symbol_ids.to_frame("symbol_id").join(summarise(rows), on="symbol_id", how="left")
        self.update(whole.with_columns(pl.col("n_prices", "filled", "digest").fill_null(0)))

    def recount_stored(self, symbols: pl.DataFrame) -> None:
        """Summarise these rows of the table anew from the stored prices."""
        for group in in_groups(symbols, pl.col("n_prices") + 1):
            self.recount(group["symbol_id"], stored_rows(self._database, group))

    def save(self) -> None:
        """Store the rows that changed."""
        changed = self.table.join(self._stored, on=self.table.columns, how="anti", nulls_equal=True)
        self._database.upsert("symbols", changed, "symbol_id")
