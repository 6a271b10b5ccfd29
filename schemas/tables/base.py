"""What all table declarations share."""

from functools import cache
from typing import Any, ClassVar

import pandera.polars as pa
import polars as pl

_LARGEST = 1.7976931348623157e308


def column(description: str, *, nullable: bool = False, **checks: Any) -> Any:
    """A described column."""
    return pa.Field(description=description, nullable=nullable, **checks)


def number(description: str, *, nullable: bool = False, low: float = -_LARGEST) -> Any:
    """A finite float of at least `low`, as `Table.numbers_in_range` checks."""
    return column(description, nullable=nullable, metadata={"low": low})


class Table(pa.DataFrameModel):
    """A table. Its docstring and column descriptions are the data dictionary's text."""

    __table__: ClassVar[str]
    __key__: ClassVar[tuple[str, ...]] = ()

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
        """`rows`, once they have passed the declaration's checks."""
        cls.validate(rows)
        return rows


Tables = dict[type[Table], pl.DataFrame]
