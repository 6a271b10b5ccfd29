"""The data dictionary, made from the table declarations. `make docs` writes it."""

import inspect

from schemas.tables.base import Table, sql_type
from schemas.tables.catalog import TABLES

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
    public = {t.__table__: t for t in TABLES if not t.__table__.startswith("_")}
    index = ", ".join(f"[`{name}`](#{name})" for name in sorted(public))
    return "\n".join([_INTRODUCTION, f"{index}.\n", *(_section(public[n]) for n in sorted(public))])


def _section(table: type[Table]) -> str:
    key = f" Key: {', '.join(f'`{name}`' for name in table.__key__)}." if table.__key__ else ""
    lines = [f"## {table.__table__}", "", f"{inspect.getdoc(table)}{key}", ""]
    lines += ["| Column | Type | Meaning |", "|---|---|---|"]
    for name, spec in table.to_schema().columns.items():
        kind = sql_type(table.polars_schema()[name])
        lines.append(f"| `{name}` | {kind}{', or NULL' * spec.nullable} | {spec.description} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(data_dictionary(), end="")
