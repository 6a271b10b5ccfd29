"""Every table of a snapshot: all that the modules of this package declare."""

from importlib import import_module
from pkgutil import iter_modules

import schemas.tables
from schemas.tables.base import DECLARED, Table

for _module in iter_modules(schemas.tables.__path__):
    import_module(f"schemas.tables.{_module.name}")

TABLES = DECLARED


def table_named(name: str) -> type[Table]:
    """The declaration of a table."""
    return next(table for table in TABLES if table.__table__ == name)


def results(parent: type[Table] | None) -> list[type[Table]]:
    """The tables that batches fill: those that are details of `parent`, or of no table."""
    return [t for t in TABLES if t.__storage__.unit and t.__storage__.parent is parent]
