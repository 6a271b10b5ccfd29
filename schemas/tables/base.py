"""What all table declarations share."""

from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from schemas.lean_pandera import pa

SERIES = ("symbol", "model")
ROW = (*SERIES, "as_of")
DECLARED: list[type["Table"]] = []  # read it as schemas.tables.catalog.TABLES, which fills it

_MANY_ROWS = 50_000  # from which looking at stretches costs less than looking at rows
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


def number(description: str, *, nullable: bool = False, low: float = -np.inf) -> Any:
    """A finite float of at least `low`, as `Table.numbers_in_range` checks."""
    return column(description, nullable=nullable, metadata={"low": low})


def sql_type(dtype: pl.DataType) -> str:
    """DuckDB's name for a column's type."""
    return _SQL_TYPES[dtype.base_type()]


def runs(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    """The `len` and `value` of each stretch of a column's equal neighbours; free for a constant."""
    return rows.select(pl.col(name).rle()).unnest(name)


def repeated(values: pl.Series, counts: NDArray[np.integer]) -> pl.Series:
    """Each of some dates, or of an Enum's values, that many times over."""
    codes = pl.Series(values.name, np.repeat(values.to_physical().to_numpy(), counts))
    return codes.cat.to(values.dtype) if values.dtype == pl.Enum else codes.cast(values.dtype)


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
    def numbers_in_range(cls, data: pa.PolarsData) -> bool:
        """One check for all columns: one for each would cost more than the fits do."""
        rows = data.lazyframe.collect(engine="in-memory")
        return all(
            _in_range(rows[name], spec.metadata["low"])
            for name, spec in cls.to_schema().columns.items()
            if spec.metadata and name in rows.columns
        )

    @classmethod
    def no_rows(cls) -> pl.DataFrame:
        """The table, empty."""
        return _no_rows(cls).clone()

    @classmethod
    def checked(cls, rows: pl.DataFrame) -> pl.DataFrame:
        """`rows`, once they have passed the declaration's checks and its key is unique."""
        (_checks_of_values(cls) if _conforms(cls, rows) else cls.to_schema()).validate(rows)
        if cls.__key__ and not _plainly_unique(rows.select(cls.__key__)):
            pa.DataFrameSchema(unique=list(cls.__key__), name=cls.__table__).validate(rows)
        return rows


Tables = dict[type[Table], pl.DataFrame]


@cache
def _no_rows(table: type[Table]) -> pl.DataFrame:
    return pl.DataFrame(schema=table.polars_schema())


def _in_range(numbers: pl.Series, low: float) -> bool:
    values = numbers.to_numpy()  # NULL becomes NaN, and neither is counted
    return bool(np.count_nonzero(np.isfinite(values) & (values >= low)) == numbers.count())


def _conforms(table: type[Table], rows: pl.DataFrame) -> bool:
    """Whether all columns are there, with their types and no NULL where none may be.

    An Enum is text, with less to copy and compare.
    """
    declared, types = table.to_schema().columns, table.polars_schema()
    sound = {
        own.name
        for own in rows
        if types.get(own.name) == (pl.String if own.dtype == pl.Enum else own.dtype)
        and (declared[own.name].nullable or not own.has_nulls())
    }
    return len(sound) == len(declared)


@cache
def _checks_of_values(table: type[Table]) -> pa.DataFrameSchema:
    """What is left to check of rows that conform. pandera is slow over each column."""
    declared = table.to_schema()
    columns = {
        name: pa.Column(checks=spec.checks, nullable=True)
        for name, spec in declared.columns.items()
        if spec.checks
    }
    return pa.DataFrameSchema(columns, checks=declared.checks, name=declared.name)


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
    *leading, last = keys.columns
    if leading and keys.schema[last] == pl.Date and keys.height >= _MANY_ROWS:
        # Stretches in which only the date changes, and rises.
        falls = (keys[last][1:] <= keys[last][:-1]).fill_null(True).arg_true() + 1
        changes = [runs(keys, name)["len"].cum_sum()[:-1] for name in leading]
        edges = pl.concat([falls, *changes]).extend_constant(0, 1).unique()
        if _hashes_differ(keys.select(pl.col(leading).gather(edges))):
            return True
    return _hashes_differ(keys)


def _hashes_differ(rows: pl.DataFrame) -> bool:
    hashes = np.sort(rows.hash_rows().to_numpy())  # five times as quick as counting them
    return bool((hashes[1:] != hashes[:-1]).all())
