"""How a table is written as Parquet."""

import base64
import inspect
import io
import json
import zlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import polars as pl

from schemas.tables.base import Table, repeated, runs

ROW_GROUP_ROWS = 131_072  # small enough that a query for one symbol skips most of a file
_MANY_ROWS, _SAMPLE_ROWS = 50_000, 2_000
_LONG_RUN = 8  # rows, on average


@cache
def table_metadata(table: type[Table]) -> dict[str, str]:
    """The declaration's descriptions, so that a file explains itself wherever it is copied."""
    columns = {name: spec.description for name, spec in table.to_schema().columns.items()}
    return {
        "volmill.table": table.__table__,
        "volmill.description": inspect.getdoc(table) or "",
        "volmill.key": json.dumps(table.__key__),
        "volmill.columns": json.dumps(columns),
    }


def write_table(table: type[Table], rows: pl.DataFrame, path: Path) -> int:
    """Write the declared columns, in their order, and return the file's CRC-32."""
    rows, metadata = rows.select(table.polars_schema().names()), table_metadata(table)
    if enums := [name for name, dtype in rows.schema.items() if dtype == pl.Enum]:
        # Parquet stores an Enum as text. Only this entry would tell Arrow's readers otherwise.
        types = rows.clear().cast(dict.fromkeys(enums, pl.String)).to_arrow().schema
        metadata = metadata | {"ARROW:schema": base64.b64encode(types.serialize()).decode()}
    encoded = io.BytesIO()  # on a file of its own, polars reports a full disk as a format error
    rows.write_parquet(
        encoded, compression="snappy", row_group_size=ROW_GROUP_ROWS, metadata=metadata
    )
    path.write_bytes(encoded.getbuffer())
    return zlib.crc32(encoded.getbuffer())


def joined(pieces: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Pieces end to end, with text in long runs as Enums, written in a third of the time."""
    texts = [name for name, dtype in pieces[0].schema.items() if dtype in (pl.String, pl.Enum)]
    enums = [_as_enum(pieces, name) for name in texts if _has_long_runs(pieces, name)]
    plain = (piece.drop(enum.name for enum in enums) for piece in pieces)
    return pl.concat(piece.cast({pl.Enum: pl.String}) for piece in plain).with_columns(enums)


def _has_long_runs(pieces: Sequence[pl.DataFrame], name: str) -> bool:
    if sum(map(len, pieces)) < _MANY_ROWS or any(piece[name].has_nulls() for piece in pieces):
        return False
    return runs(pieces[0].head(_SAMPLE_ROWS), name).height * _LONG_RUN <= _SAMPLE_ROWS


def _as_enum(pieces: Sequence[pl.DataFrame], name: str) -> pl.Series:
    own = pieces[0][name]
    if len(pieces) == 1 and isinstance(own.dtype, pl.Enum) and own.dtype.categories.is_sorted():
        return own
    found = pl.concat(runs(piece, name).cast({"value": pl.String}) for piece in pieces)
    values = found["value"].alias(name)
    return repeated(values.cast(pl.Enum(values.unique().sort())), found["len"].to_numpy())
