"""Running a user's query on PostgreSQL or SQLite, so that each column arrives in a plain type."""

import re
from collections.abc import Iterator
from datetime import date
from typing import Any

import polars as pl

SQLITE_BATCH_ROWS = 500_000

# Column names, which may repeat, and rows whose columns are named by their position.
Batch = tuple[list[str], pl.DataFrame]

_END = r"(?:\{end\}|'\{end\}')"
_OPERATOR = r"\s*(?:[+:|=<>]|-(?!-)|between\b|in\b)"
_UPPER_BOUND = re.compile(rf"(?P<before>(<=|\band)\s*){_END}(?!{_OPERATOR})|{_END}(?=\s*>=)", re.I)
# Comments and quoted text are matched too, so that a field inside one gets no quotes of its own.
_DATE_FIELD = re.compile(
    r"""--[^\n]*|/\*.*?\*/|'[^']*'|"[^"]*"|(?:\bdate\s+)?(?P<bare>\{(?:start|end)\})""", re.I | re.S
)

_IN_RANGE = "CASE WHEN {0} BETWEEN '0001-01-02' AND '9999-12-30' THEN {0}::%s END"
# The server converts: the driver gives money in cents, and knows neither its zones nor infinity.
_POSTGRESQL_CASTS = {
    **dict.fromkeys(["smallint", "integer", "bigint", "double precision"], "{0}"),
    "real": "{0}::text::float8",
    "money": "{0}::numeric::text",
    "date": _IN_RANGE % "date",
    "timestamp without time zone": _IN_RANGE % "timestamp",
    "timestamp with time zone": _IN_RANGE % "timestamp",
}
_NEVER_PRICE_DATA = ("[]", "bytea", "interval")


def with_dates(query: str, start: date, end: date, *, typed: bool) -> str:
    """The query with `{start}` and `{end}` as dates, or as text where it has put them in quotes.

    As an upper bound, `{end}` is the day's last instant, which suits dates, timestamps and text.
    """

    def literal(found: re.Match[str]) -> str:
        text = f"{'DATE ' if typed else ''}'{found['bare']}'" if found["bare"] else found[0]
        return text.replace("{start}", str(start)).replace("{end}", str(end))

    query = _UPPER_BOUND.sub(rf"\g<before>'{end}T23:59:59.999999'", query)
    return _DATE_FIELD.sub(literal, query)


def postgresql_batches(cursor: Any, query: str) -> Iterator[Batch]:
    """Numbers and dates as such, instants in the server's zone, and the rest as text."""
    cursor.executescript("SET TRANSACTION READ ONLY")
    names = _column_names(cursor, query)
    columns = [f"c{position}" for position in range(len(names))]
    table = f"({query}\n) AS q({', '.join(columns)})"
    # COALESCE turns a domain into its base type, and the join gives a row without reading any.
    types = ", ".join(f"pg_typeof(coalesce({column}, NULL))::text" for column in columns)
    nothing = f"(SELECT * FROM {table} LIMIT 0) AS q"
    cursor.execute(f"SELECT {types} FROM (SELECT) AS one LEFT JOIN {nothing} ON true")
    cells = {
        position: _POSTGRESQL_CASTS.get(kind, "{0}::text").format(f"c{position}")
        for position, kind in enumerate(cursor.fetchone())
        if not kind.endswith(_NEVER_PRICE_DATA)
    }
    selected = ", ".join(f"{cell} AS c{position}" for position, cell in cells.items())
    cursor.execute(f"SELECT {selected} FROM {table}")
    for batch in cursor.fetch_record_batch():
        yield [names[position] for position in cells], pl.DataFrame(batch)


def sqlite_batches(cursor: Any, query: str) -> Iterator[Batch]:
    """Every cell as text.

    SQLite's cells each have a type of their own. The driver fails on a column that changes type,
    or rounds its numbers to seven digits.
    """
    names = _column_names(cursor, query)
    cells = ", ".join(
        f"iif(typeof({name}) = 'real', quote({name}), ifnull(CAST({name} AS TEXT), '')) AS {name}"
        for name in ('"' + name.replace('"', '""') + '"' for name in names)
    )
    cursor.adbc_statement.set_options(**{"adbc.sqlite.query.batch_rows": str(SQLITE_BATCH_ROWS)})
    cursor.execute(f"SELECT {cells} FROM ({query}\n)")
    # SQLite numbers a repeated name: close, close:1.
    given = [first if (first := name.rpartition(":")[0]) in names else name for name in names]
    for batch in cursor.fetch_record_batch():
        yield given, pl.DataFrame(batch).select(pl.all().cast(pl.String).replace("", None))


def _column_names(cursor: Any, query: str) -> list[str]:
    # The line break ends a comment on the query's last line.
    cursor.execute(f"SELECT * FROM ({query}\n) AS q LIMIT 0")
    names = [column[0] for column in cursor.description]
    cursor.fetch_arrow_table()
    return names
