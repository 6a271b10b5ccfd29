"""The data dictionary, made from the table declarations. `make docs` writes it."""

import inspect

import polars as pl

from schemas.tables.base import Table
from schemas.tables.catalog import PUBLIC

_SQL_TYPES = {
    pl.String: "VARCHAR",
    pl.Date: "DATE",
    pl.Datetime: "TIMESTAMPTZ",
    pl.Float64: "DOUBLE",
    pl.Int64: "BIGINT",
    pl.Int32: "INTEGER",
    pl.Boolean: "BOOLEAN",
}
_INTRODUCTION = """\
# Tables

<!-- Made by `make docs` from schemas/tables/. Edit the declarations, not this file. -->

Each table is a folder of Parquet files, `data/results/current/<table>/`; [the cookbook](sql.md)
shows how to read them. Returns, volatilities, VaR and ES are percent per day unless the name says
otherwise, and price units for `returns = "difference"` or `"none"`. No column holds NaN or
infinity. [The method](method.md#statuses) explains `status` and `reason`.
"""


def data_dictionary() -> str:
    """All public tables, as Markdown."""
    return "\n".join([_INTRODUCTION, *map(_section, PUBLIC)])


def _section(table: type[Table]) -> str:
    key = f" Key: {', '.join(f'`{name}`' for name in table.__key__)}." if table.__key__ else ""
    lines = [f"## {table.__table__}", "", f"{inspect.getdoc(table)}{key}", ""]
    lines += ["| Column | Type | Meaning |", "|---|---|---|"]
    for name, spec in table.to_schema().columns.items():
        kind = _SQL_TYPES[table.polars_schema()[name].base_type()]
        lines.append(f"| `{name}` | {kind}{', or NULL' * spec.nullable} | {spec.description} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(data_dictionary(), end="")
