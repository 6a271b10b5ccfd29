"""volmill sql."""

import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from typing import Any

import duckdb
import polars as pl
import polars.selectors as cs

from reports.text.formatting import format_table, write_csv
from schemas.errors import VolmillError
from schemas.settings.project import Project
from warehouse.queries.results import Results

MOST_TABLE_ROWS = 10_000
# Types that CSV lacks are given as DuckDB spells them.
_AS_TEXT = {"list", "array", "struct", "map", "union", "interval", "blob", "bit", "uuid", "variant"}


def main(args: Namespace, project: Project) -> int:
    """Print a query's result. CSV and JSON stream, so they can be of any size."""
    with Results.open(project.data_path) as results:
        try:
            relation = results.connection.sql(args.query)
            if relation is None:  # a statement such as COPY
                return 0
            if args.format == "table":
                _print_table(pl.concat(_pieces(relation.limit(MOST_TABLE_ROWS + 1))))
            elif args.format == "csv":
                for index, piece in enumerate(_pieces(relation)):
                    write_csv(piece, sys.stdout, header=index == 0)
            else:
                _print_json(_pieces(relation))
        except duckdb.Error as error:
            raise VolmillError(f"{error}\n`volmill sql 'SHOW TABLES'` lists the tables.") from None
    return 0


def _print_table(rows: pl.DataFrame) -> None:
    print(format_table(rows.head(MOST_TABLE_ROWS), null="NULL"))
    if rows.height > MOST_TABLE_ROWS:
        print(f"Cut at {MOST_TABLE_ROWS:,} rows; --format csv gives all.", file=sys.stderr)


def _print_json(pieces: Iterator[pl.DataFrame]) -> None:
    opening = "["
    for piece in pieces:
        if piece.height:
            sys.stdout.write(opening + piece.write_json()[1:-1])
            opening = ","
    print("[]" if opening == "[" else "]")


def _pieces(relation: duckdb.DuckDBPyRelation) -> Iterator[pl.DataFrame]:
    """The result in frames, at least one. A short frame need not be the last."""
    seen = Counter[str]()
    columns = []
    for position, (name, kind) in enumerate(zip(relation.columns, relation.types, strict=True), 1):
        distinct = f"{name}_{seen[name]}" if seen[name] else name
        seen[name] += 1
        cast = "::VARCHAR" if kind.id in _AS_TEXT else ""
        columns.append(duckdb.SQLExpression(f"#{position}{cast}").alias(distinct))
    reader = relation.select(*columns).to_arrow_reader(100_000)
    empty = True
    try:
        for batch in reader:
            empty = False
            yield _frame(batch)
    except OSError as error:  # how Arrow passes on an error in mid-result
        raise duckdb.Error(error) from None
    if empty:
        yield _frame(reader.schema.empty_table())


def _frame(table: Any) -> pl.DataFrame:
    frame = pl.DataFrame(table)
    # DuckDB's sum of integers arrives as a decimal, which JSON would get as text.
    whole = {name: pl.Int128 for name, kind in frame.schema.items() if kind == pl.Decimal(38, 0)}
    return frame.cast(pl.Schema(whole)).cast({cs.decimal(): pl.Float64})
