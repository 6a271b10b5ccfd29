"""A delivery's rows, held on disk so that they can be taken by symbol, whatever their order."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

from warehouse.store.price_rows import date_ranges, spans

ROWS_IN_MEMORY = 1_000_000
BLOCK_ROWS = 8_192
_RUNS = pl.Schema(
    {"symbol": pl.String, "n_rows": pl.Int64, "offset": pl.Int64, "first": pl.Date, "last": pl.Date}
)


@dataclass(frozen=True)
class _Chunk:
    """Rows sorted by symbol."""

    rows: pl.DataFrame | Path
    runs: pl.DataFrame  # _RUNS: where each symbol's rows lie

    def slice(self, offset: int, length: int) -> pl.DataFrame:
        if isinstance(self.rows, pl.DataFrame):
            return self.rows.slice(offset, length)
        first, last = offset // BLOCK_ROWS, (offset + length - 1) // BLOCK_ROWS
        # Mapping the file instead would count far more than the slice as memory in use.
        with pa.OSFile(str(self.rows)) as file:
            reader = pa.ipc.open_file(file)
            blocks = pa.Table.from_batches(map(reader.get_batch, range(first, last + 1)))
        return pl.DataFrame(blocks.slice(offset % BLOCK_ROWS, length))


class Spool:
    """Takes chunks in any order, and gives all rows of a range of symbols."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._chunks: list[_Chunk] = []
        self._rows = 0

    def add(self, rows: pl.DataFrame) -> None:
        """Keep a chunk that has `symbol` and `date`."""
        if rows.is_empty():
            return
        rows, runs = _by_symbol(rows)
        self._rows += rows.height
        if self._rows <= ROWS_IN_MEMORY:
            self._chunks.append(_Chunk(rows, runs))
            return
        self._folder.mkdir(exist_ok=True)
        path = self._folder / f"{len(self._chunks)}.arrow"
        table = rows.rechunk().to_arrow()
        with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, table.schema) as writer:
            writer.write_table(table, max_chunksize=BLOCK_ROWS)
        self._chunks.append(_Chunk(path, runs))

    def symbols(self) -> pl.DataFrame:
        """symbol, n_rows, delivered_from and delivered_to; sorted."""
        none = pl.DataFrame(schema=_RUNS)
        return (
            pl.concat([none, *(chunk.runs for chunk in self._chunks)])
            .group_by("symbol")
            .agg(pl.sum("n_rows"), delivered_from=pl.min("first"), delivered_to=pl.max("last"))
            .sort("symbol")
        )

    def take(self, symbols: pl.Series) -> pl.DataFrame:
        """The rows of neighbouring sorted symbols; `rank` is each row's index into them."""
        none = pl.DataFrame(schema={"rank": pl.Int32, "origin_id": pl.Int32, "date": pl.Date})
        return pl.concat(list(self._slices(symbols)) or [none], how="diagonal", rechunk=True)

    def _slices(self, symbols: pl.Series) -> Iterator[pl.DataFrame]:
        for chunk in self._chunks:
            names = chunk.runs["symbol"]
            runs = chunk.runs[
                names.search_sorted(symbols[0]) : names.search_sorted(symbols[-1], side="right")
            ]
            if runs.height:
                ranks = symbols.search_sorted(runs["symbol"]).to_numpy().astype(np.int32)
                rank = np.repeat(ranks, runs["n_rows"].to_numpy())
                yield chunk.slice(runs["offset"][0], len(rank)).with_columns(rank=rank)


def _by_symbol(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    symbols = rows["symbol"]
    rows = rows.drop("symbol")
    if symbols.is_sorted():
        names, _, n_rows = spans(symbols)
    else:
        names = symbols.unique().sort()
        codes = symbols.cast(pl.Enum(names)).to_physical().to_numpy()
        rows = rows.rechunk()[np.argsort(codes, kind="stable").astype(np.uint32)]
        n_rows = np.bincount(codes).astype(np.int64)
    offsets = np.cumsum(n_rows) - n_rows
    columns = [names, pl.Series(n_rows), pl.Series(offsets), *date_ranges(rows["date"], offsets)]
    return rows, pl.DataFrame(columns, _RUNS)
