"""The user's own query, for `sql`."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import duckdb
import polars as pl
import polars.selectors as cs

from schemas.errors import VolmillError
from warehouse.queries.results import Results

# Types that CSV lacks are given as DuckDB spells them.
_AS_TEXT = {"list", "array", "struct", "map", "union", "interval", "blob", "bit", "uuid", "variant"}


def stream_query(results: Results, sql: str, limit: int | None) -> Iterator[pl.DataFrame]:
    """The result in frames: at least one for a query, none for a statement such as COPY."""
    try:
        if (relation := results.connection.sql(sql)) is not None:
            yield from _frames(relation.limit(limit) if limit else relation)
    except (duckdb.Error, OSError) as error:  # Arrow passes on an error in mid-result as OSError
        raise VolmillError(f"{error}\n`volmill sql 'SHOW TABLES'` lists the tables.") from None


def _frames(relation: duckdb.DuckDBPyRelation) -> Iterator[pl.DataFrame]:
    seen = Counter[str]()
    columns = []
    for position, (name, kind) in enumerate(zip(relation.columns, relation.types, strict=True), 1):
        distinct = f"{name}_{seen[name]}" if seen[name] else name
        seen[name] += 1
        cast = "::VARCHAR" if kind.id in _AS_TEXT else ""
        columns.append(duckdb.SQLExpression(f"#{position}{cast}").alias(distinct))
    reader = relation.select(*columns).to_arrow_reader(100_000)
    empty = True
    for batch in reader:  # a short one need not be the last
        empty = False
        yield _frame(batch)
    if empty:
        yield _frame(reader.schema.empty_table())


def _frame(table: Any) -> pl.DataFrame:
    frame = pl.DataFrame(table)
    # DuckDB's sum of integers arrives as a decimal, which JSON would get as text.
    whole = {name: pl.Int128 for name, kind in frame.schema.items() if kind == pl.Decimal(38, 0)}
    return frame.cast(pl.Schema(whole)).cast({cs.decimal(): pl.Float64})
