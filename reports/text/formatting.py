"""Frames as terminal text and CSV, with users' text kept as text."""

import re
from collections.abc import Sequence
from typing import IO

import polars as pl
from rich.cells import cell_len

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_FORMULA_START = r"^([=+\-@\t\r])"


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that it cannot drive the terminal."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def printable_lines(text: str) -> str:
    """The same for a message of several lines."""
    return "\n".join(printable(line) for line in text.split("\n"))


def counted(count: int, noun: str) -> str:
    """Such as "1 symbol" or "1,200 symbols"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some_of(names: Sequence[str], most: int = 8) -> str:
    """The first few names, and how many more there are."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def format_table(frame: pl.DataFrame, digits: int = 6, null: str = "") -> str:
    """Aligned columns under a ruled header, with numbers to the right."""
    columns = []
    for series in frame:
        cells = [
            printable(series.name),
            *(_cell(value, digits, null) for value in series.to_list()),
        ]
        width = max(map(cell_len, cells))
        cells.insert(1, "-" * width)
        gaps = [" " * (width - cell_len(cell)) for cell in cells]
        right = series.dtype.is_numeric()
        columns.append([g + c if right else c + g for c, g in zip(cells, gaps, strict=True)])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _cell(value: object, digits: int, null: str) -> str:
    if value is None:
        return null
    if isinstance(value, float):
        return f"{value:.0f}" if 10**digits <= abs(value) < 1e15 else f"{value:.{digits}g}"
    return printable(str(value))


def write_csv(frame: pl.DataFrame, stream: IO[str], header: bool = True) -> None:
    """CSV in which text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
    guarded = frame.with_columns(
        pl.when(text.cast(pl.Float64, strict=False).is_null())
        .then(text.str.replace(_FORMULA_START, "'$1"))
        .otherwise(text)
        .name.keep()
    )
    for index, piece in enumerate(guarded.iter_slices(100_000) if guarded.height else [guarded]):
        stream.write(piece.write_csv(include_header=header and index == 0))
