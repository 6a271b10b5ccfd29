"""What all table declarations share."""

from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Literal

import pandera.polars as pa
import polars as pl

SERIES = ("symbol", "model")
ROW = (*SERIES, "as_of")
DECLARED: list[type["Table"]] = []  # read it as schemas.tables.catalog.TABLES, which fills it

_LARGEST = 1.7976931348623157e308
_SQL_TYPES = {
    pl.String: "VARCHAR",
    pl.Date: "DATE",
    pl.Datetime: "TIMESTAMPTZ",
    pl.Float64: "DOUBLE",
    pl.Int64: "BIGINT",
    pl.UInt64: "UBIGINT",
    pl.Int32: "INTEGER",
    pl.Boolean: "BOOLEAN",
}


def column(description: str, *, nullable: bool = False, **checks: Any) -> Any:
    """A described column."""
    return pa.Field(description=description, nullable=nullable, **checks)


def number(description: str, *, nullable: bool = False, low: float = -_LARGEST) -> Any:
    """A finite float of at least `low`, as `Table.numbers_in_range` checks."""
    return column(description, nullable=nullable, metadata={"low": low})


def sql_type(dtype: pl.DataType) -> str:
    """DuckDB's name for a column's type."""
    return _SQL_TYPES[dtype.base_type()]


@dataclass(frozen=True)
class Storage:
    """How a table's rows are written, superseded and withdrawn."""

    # The rows that a batch replaces, and that are withdrawn, together. ROW: those of one date,
    # and only if they differ from the published ones. SERIES: all of a symbol and model.
    # None: the table is no batch's result, and is written by a step of its own.
    unit: tuple[str, ...] | None = None
    # Each file holds one year or one model, so that a night opens few of them.
    partition: Literal["year", "model"] | None = None
    # The table that these rows are details of. They come and go with its rows.
    parent: type["Table"] | None = None
    # Whether replaced and withdrawn rows move to `superseded_<table>`.
    superseded: bool = False


class Table(pa.DataFrameModel):
    """A table. Its docstring and column descriptions are the data dictionary's text.

    Naming a `__table__` puts it in every snapshot; a leading underscore keeps it private.
    """

    __table__: ClassVar[str]
    __key__: ClassVar[tuple[str, ...]] = ()
    __storage__: ClassVar[Storage]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)  # type: ignore[no-untyped-call]
        cls.__storage__ = vars(cls).get("__storage__", Storage())  # only columns are inherited
        if "__table__" in vars(cls):
            DECLARED.append(cls)
        if cls.__storage__.superseded:
            _declare_superseded(cls)

    @classmethod
    @cache
    def polars_schema(cls) -> pl.Schema:
        """Column names and types, in order."""
        return pl.Schema({name: spec.dtype.type for name, spec in cls.to_schema().columns.items()})

    @pa.dataframe_check
    @classmethod
    def numbers_in_range(cls, data: pa.PolarsData) -> pl.LazyFrame:
        """One pass for all columns: a check for each would cost more than the fits do.

        The upper bound refuses NaN and infinity, which a one-sided check lets through.
        """
        present = data.lazyframe.collect_schema()
        in_range = [
            pl.col(name).is_between(spec.metadata["low"], _LARGEST)
            for name, spec in cls.to_schema().columns.items()
            if spec.metadata and name in present
        ]
        return data.lazyframe.select(pl.all_horizontal(True, *in_range).fill_null(True).all())

    @classmethod
    def no_rows(cls) -> pl.DataFrame:
        """The table, empty."""
        return pl.DataFrame(schema=cls.polars_schema())

    @classmethod
    def checked(cls, rows: pl.DataFrame) -> pl.DataFrame:
        """`rows`, once they have passed the declaration's checks and its key is unique."""
        cls.validate(rows)
        if cls.__key__ and not _plainly_unique(rows.select(cls.__key__)):
            pa.DataFrameSchema(unique=list(cls.__key__), name=cls.__table__).validate(rows)
        return rows


Tables = dict[type[Table], pl.DataFrame]


def _declare_superseded(table: type[Table]) -> None:
    members = {
        "__doc__": f"Rows of `{table.__table__}` that a later run replaced or withdrew.",
        "__module__": table.__module__,
        "__table__": f"superseded_{table.__table__}",
        "__key__": (*table.__key__, "superseded_by"),
        "__storage__": Storage(partition=table.__storage__.partition),
        "__annotations__": {"superseded_by": pl.String},
        "superseded_by": column("The run that replaced or withdrew the row."),
    }
    type(f"Superseded{table.__name__}", (table,), members)


def _plainly_unique(keys: pl.DataFrame) -> bool:
    """A quick proof that spares most frames pandera's own, which takes ten times as long."""
    *leading, last = map(pl.col, keys.columns)
    ascends = pl.all_horizontal(last > last.shift(), *(each == each.shift() for each in leading))
    starts = keys.filter(~ascends.fill_null(False))
    if leading and starts.select(leading).hash_rows().n_unique() == starts.height:
        return True
    return keys.hash_rows().n_unique() == keys.height
