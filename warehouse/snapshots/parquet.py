"""How a table is written as Parquet."""

import inspect
import io
import json
import zlib
from functools import cache
from pathlib import Path

import polars as pl

from schemas.tables.base import Table

ROW_GROUP_ROWS = 131_072  # small enough that a query for one symbol skips most of a file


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
    encoded = io.BytesIO()  # on a file of its own, polars reports a full disk as a format error
    rows.select(table.polars_schema().names()).write_parquet(
        encoded,
        compression="snappy",
        row_group_size=ROW_GROUP_ROWS,
        metadata=table_metadata(table),
    )
    path.write_bytes(encoded.getbuffer())
    return zlib.crc32(encoded.getbuffer())
