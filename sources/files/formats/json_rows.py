"""A JSON list of rows as a grid."""

import json
import re
from collections.abc import Iterable
from itertools import chain, zip_longest

import polars as pl

from schemas.errors import VolmillError
from sources.files.formats.grid import HEAD_ROWS, Grid, frame_chunks, frame_grid, head_of
from sources.files.formats.limits import (
    MAX_COLUMNS,
    MAX_JSON_CHARACTERS,
    MAX_SHEET_CELLS,
    check_limit,
)

_KIND = "a JSON list of rows"


def is_json_list(text: str) -> bool:
    """Whether a text starts as a list of objects or of lists does."""
    return re.match(r"\s*\[\s*[\[\]{]", text) is not None


def json_grids(origin: str, blocks: Iterable[str]) -> list[Grid]:
    """The rows as one grid, or none for an empty list. Objects' keys are the header."""
    text = ""
    for block in blocks:
        text += block
        check_limit(origin, len(text), MAX_JSON_CHARACTERS, "characters of JSON")
    try:
        # Numbers stay as written, and are read as any other file's are.
        rows = json.loads(text, parse_float=str, parse_int=str, parse_constant=str)
        return [_grid(origin, rows)] if any(rows) else []
    except (ValueError, RecursionError) as error:
        raise VolmillError(
            f"{origin}: it is JSON, but no whole list of rows ({error}). Download it again."
        ) from None


def _grid(origin: str, rows: list[dict[str, object]] | list[list[object]]) -> Grid:
    objects = [row for row in rows if isinstance(row, dict)]
    if len(set(map(type, rows))) > 1:
        raise ValueError("its items are not all of one kind")
    keys = dict.fromkeys(chain.from_iterable(objects))
    width = len(keys) or max(map(len, rows))
    check_limit(origin, width, MAX_COLUMNS, "columns")
    check_limit(origin, width * len(rows), MAX_SHEET_CELLS, "cells")
    if objects:
        named = pl.DataFrame({key: _texts(row.get(key) for row in objects) for key in keys})
        return frame_grid(origin, _KIND, lambda: [named])
    cells = pl.DataFrame({str(n): _texts(column) for n, column in enumerate(zip_longest(*rows))})
    head = head_of(cells, 1, HEAD_ROWS)
    return Grid(origin, _KIND, head, lambda shape, _: frame_chunks([cells], shape), True)


def _texts(values: Iterable[object]) -> pl.Series:
    """A nested value becomes text too, so that a price in that form is rejected, and not lost."""
    return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)
