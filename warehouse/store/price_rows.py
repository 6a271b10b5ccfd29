"""The physical table of prices: kept clustered by symbol, so that a batch reads quickly."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import polars as pl
from numpy.typing import NDArray

from schemas.price_columns import VALUE_COLUMNS
from warehouse.store.database import Database

# How many rows are merged at a time.
GROUP_ROWS = 1_000_000
_LONG_STRETCH = 500  # rows, on average, from which slices cost less than a sort


def select_prices(
    database: Database,
    symbol_ids: pl.Series,
    columns: Sequence[str],
    first: date = date.min,
    last: date = date.max,
) -> pl.DataFrame:
    """`symbol_id`, `date` and `columns` of some symbols' rows, in no particular order."""
    return database.query(
        f"SELECT {', '.join(['symbol_id', 'date', *columns])} FROM prices "
        f"WHERE {among(symbol_ids)} AND date BETWEEN '{first}' AND '{last}'"
    )


def among(symbol_ids: pl.Series, column: str = "symbol_id") -> str:
    """A condition on `symbol_id` that lets DuckDB skip the row groups of other symbols."""
    ids = symbol_ids.unique().sort().to_list()
    if not ids:
        return "false"
    span = f"{column} BETWEEN {ids[0]} AND {ids[-1]}"
    if ids[-1] - ids[0] < len(ids):
        return span
    return f"{span} AND {column} IN ({', '.join(map(str, ids))})"


def spans(values: pl.Series) -> tuple[pl.Series, NDArray[np.int64], NDArray[np.int64]]:
    """The value, first row and length of each stretch of equal neighbours."""
    names, counts = values.rle().struct.unnest().select("value", "len")
    lengths = counts.to_numpy().astype(np.int64)
    return names, np.cumsum(lengths) - lengths, lengths


def date_ranges(dates: pl.Series, starts: NDArray[np.int64]) -> list[pl.Series]:
    """The earliest and the latest date of each stretch that begins at one of `starts`."""
    days = dates.to_physical().to_numpy()
    return [pl.Series(end.reduceat(days, starts)).cast(pl.Date) for end in (np.minimum, np.maximum)]


def row_keys(groups: NDArray[np.integer], dates: pl.Series) -> NDArray[np.int64]:
    """One number per row that sorts by group, then date."""
    keys = groups.astype(np.int64)
    keys <<= 32
    keys += dates.to_physical().to_numpy()
    return keys


def ordered(rows: pl.DataFrame, groups: NDArray[np.integer]) -> pl.DataFrame:
    """Rows by group, then date; ties keep their order."""
    days = rows["date"].to_physical().to_numpy()
    breaks = np.flatnonzero((groups[1:] != groups[:-1]) | (days[1:] < days[:-1])) + 1
    if len(breaks) * _LONG_STRETCH < rows.height:
        # Stored rows come as a few sorted stretches, which need only be put end to end.
        starts, stops = np.append(0, breaks), np.append(breaks, rows.height)
        firsts, lasts = (row_keys(groups[at], rows["date"][at]) for at in (starts, stops - 1))
        order = np.argsort(firsts)
        if (firsts[1:] >= lasts[:-1]).all():
            return rows
        if (firsts[order][1:] > lasts[order][:-1]).all():
            return pl.concat([rows[starts[each] : stops[each]] for each in order], rechunk=True)
    keys = row_keys(groups, rows["date"])
    if (keys[1:] >= keys[:-1]).all():
        return rows
    return rows.rechunk()[np.argsort(keys, kind="stable").astype(np.uint32)]


def filled_columns(symbols: pl.DataFrame) -> list[str]:
    """The value columns in which any of these symbols has anything; `close` always."""
    filled = int(np.bitwise_or.reduce(symbols["filled"].to_numpy(), initial=1))
    return [name for bit, name in enumerate(VALUE_COLUMNS) if filled >> bit & 1]


def stored_rows(database: Database, symbols: pl.DataFrame) -> pl.DataFrame:
    """All that is stored of these symbols' prices, by symbol and date."""
    columns = ["origin_id", "run_number", "recent", *filled_columns(symbols)]
    rows = select_prices(database, symbols["symbol_id"], columns)
    return ordered(rows, rows["symbol_id"].to_numpy())


def in_groups(symbols: pl.DataFrame, rows_each: pl.Expr) -> list[pl.DataFrame]:
    """Neighbouring symbols in groups of equal size, of about GROUP_ROWS rows at most."""
    count = (rows_each.sum() / GROUP_ROWS).ceil()
    group = ((rows_each.cum_sum() - rows_each) * count / rows_each.sum()).floor()
    return symbols.with_columns(group=group).partition_by("group", include_key=False)


def of_like_depth(symbols: pl.DataFrame, days: pl.Expr) -> list[pl.DataFrame]:
    """Symbols by how many days are read, so that one's full history does not cost the others'."""
    depth = (days + 16).log(4).floor()
    return symbols.with_columns(depth=depth).partition_by("depth", include_key=False)
