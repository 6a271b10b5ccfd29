"""A digest of each symbol's prices: the XOR of a hash of each row's date and values.

Published results record digests, so the arithmetic is spelled out here and must never change.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from schemas.price_columns import VALUE_COLUMNS
from warehouse.store.database import Database
from warehouse.store.price_rows import (
    filled_columns,
    in_groups,
    of_like_depth,
    ordered,
    row_keys,
    select_prices,
)

# The constants of SplitMix64.
_GOLDEN, _FIRST, _SECOND = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB
_BLOCK_ROWS = 32_768  # so that the passes over them stay in the processor's cache


def row_hashes(rows: pl.DataFrame) -> NDArray[np.uint64]:
    """A hash of each row. A NULL adds nothing to it, just as a column that is not there."""
    hashes = rows["date"].to_physical().to_numpy().astype(np.uint64)
    columns = [
        (np.uint64(_FIRST * (2 * place + 1) % 2**64), rows[name].to_numpy())
        for place, name in enumerate(VALUE_COLUMNS)
        if name in rows.columns and rows[name].null_count() < rows.height
    ]
    for start in range(0, rows.height, _BLOCK_ROWS):
        block = hashes[start : start + _BLOCK_ROWS]
        block *= np.uint64(_GOLDEN)
        for weight, column in columns:
            values = column[start : start + _BLOCK_ROWS] + 0.0  # which makes -0.0 into 0.0
            missing, bits = np.isnan(values), values.view(np.uint64)
            bits += np.uint64(1)
            bits ^= bits >> np.uint64(32)
            bits *= weight
            bits[missing] = 0
            block += bits
        for shift, factor in ((30, _FIRST), (27, _SECOND)):
            block ^= block >> np.uint64(shift)
            block *= np.uint64(factor)
        block ^= block >> np.uint64(31)
    return hashes


def digests_through(database: Database, wanted: pl.DataFrame) -> pl.Series:
    """For rows of `symbols` with a date `through`, the digest of the prices up to that date."""
    digests = wanted["digest"].fill_null(0).to_numpy(writable=True)
    none = wanted.select((pl.col("through") < pl.col("first_date")).fill_null(True)).to_series()
    digests[none.to_numpy()] = 0
    cut = wanted.with_row_index("row").filter(~none, pl.col("through") < pl.col("last_date"))
    days = (pl.col("last_date") - pl.col("through")).dt.total_days()
    for alike in of_like_depth(cut.sort("symbol_id"), days):
        for group in in_groups(alike, days.clip(upper_bound="n_prices")):
            first = group.select(pl.min("through") + pl.duration(days=1)).item()
            rows = select_prices(database, group["symbol_id"], filled_columns(group), first)
            rows = ordered(rows, rows["symbol_id"].to_numpy())
            keys = row_keys(rows["symbol_id"].to_numpy(), rows["date"])
            running = np.bitwise_xor.accumulate(np.append(np.uint64(0), row_hashes(rows)))
            for end in ("through", "last_date"):
                bound = row_keys(group["symbol_id"].to_numpy(), group[end])
                digests[group["row"].to_numpy()] ^= running[np.searchsorted(keys, bound, "right")]
    return pl.Series("digest", digests)
