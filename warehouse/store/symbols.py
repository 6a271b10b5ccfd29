"""The `symbols` table: each symbol's id, and what is known of its rows without reading them."""

import json

import numpy as np
import polars as pl
from numpy.typing import NDArray

from schemas.price_columns import NOISE, VALUE_COLUMNS
from warehouse.store.change_log import ChangeLog
from warehouse.store.database import Database
from warehouse.store.digests import row_hashes
from warehouse.store.price_rows import in_groups, spans, stored_rows
from warehouse.store.tables import SYMBOL_SETTINGS


def is_unadjusted(rows: pl.DataFrame) -> pl.Series:
    """Whether each row has an adjusted close that equals its close."""
    if "adj_close" not in rows.columns:
        return pl.repeat(False, rows.height, eager=True)
    gap = (rows["adj_close"] - rows["close"]).abs()
    return (gap <= NOISE * rows["close"].abs()).fill_null(False)


def is_removed(dates: NDArray[np.datetime64], removed: str | None) -> NDArray[np.bool_]:
    """Whether each date lies in one of a symbol's `removed` spans."""
    inside = np.zeros(len(dates), bool)
    for first, last in json.loads(removed or "[]"):
        inside |= (np.datetime64(first) <= dates) & (dates <= np.datetime64(last))
    return inside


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

    def delivered(self) -> pl.DataFrame:
        """The rows of the symbols that deliveries go to."""
        return self.table.filter(derived=False)

    def register(self, names: pl.Series, *, derived: bool = False) -> None:
        """Give ids to new symbols; in sorted order, so that a sorted batch is a range of ids."""
        known = self.table.filter(derived=derived)["symbol"]
        new = names.filter(~names.is_in(known.implode())).unique().sort()
        rows = new.to_frame("symbol").with_columns(
            symbol_id=pl.int_range(pl.len()) + self.table.height,
            n_prices=0,
            filled=0,
            digest=0,
            derived=derived,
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
        symbols = symbols.with_columns(filled=-1)  # rows may have come back with any column
        for group in in_groups(symbols, pl.col("n_prices") + 1):
            self.recount(group["symbol_id"], stored_rows(self._database, group))

    def changed_amended_names(self) -> pl.Series:
        """The names that changed symbols are, or were, shown under."""
        ids = self._changed(["digest", *SYMBOL_SETTINGS])["symbol_id"].implode()
        both = pl.concat([self._stored, self.table]).filter(pl.col("symbol_id").is_in(ids))
        return both["shown_as"].drop_nulls().unique()

    def save(self, log: ChangeLog) -> None:
        """Store the rows that changed."""
        before = self._changed(list(SYMBOL_SETTINGS)).select("symbol_id")
        log.keep("symbols", before.join(self._stored, on="symbol_id", how="left"), "symbol_id")
        log.changed |= self._changed(["calendar", "shown_as", "removed"]).height > 0
        stored = self.table.head(self._stored.height)
        hidden_or_shown = stored.filter(
            stored["shown_as"].is_null() != self._stored["shown_as"].is_null()
        )
        for recent in (True, False):
            log.prices_changed(hidden_or_shown.with_columns(recent=recent))
        self._database.upsert("symbols", self._changed(self.table.columns), "symbol_id")

    def _changed(self, columns: list[str]) -> pl.DataFrame:
        before = pl.concat(
            [self._stored, self._stored.clear(self.table.height - self._stored.height)]
        )
        return self.table.filter(
            pl.any_horizontal(self.table[name].ne_missing(before[name]) for name in columns)
        )
