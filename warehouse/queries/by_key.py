"""Reading many symbols in one query, since each query opens every file of its table."""

from collections.abc import Callable, Sequence

import polars as pl

from warehouse.queries.results import Results


def read_among(
    results: Results, select: str, order: str = "", **among: Sequence[object]
) -> pl.DataFrame:
    """The rows of `select` whose columns are `among` the given values."""
    # A parameter for each value: unlike a list, those let DuckDB skip row groups.
    where = " AND ".join(
        f"{column} IN ({', '.join('?' * len(values))})" if values else "false"
        for column, values in among.items()
    )
    query = f"{select} WHERE {where} {order and f'ORDER BY {order}'}"
    return results.query(query, [value for values in among.values() for value in values])


def read_by_key(
    results: Results, select: str, key: Sequence[str], **among: Sequence[object]
) -> Callable[..., pl.DataFrame]:
    """A look-up by `key` in those rows."""
    rows = read_among(results, select, "", **among)
    groups = rows.partition_by(key, as_dict=True)
    return lambda *values: groups.get(values, rows.clear())
