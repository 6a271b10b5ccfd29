"""Small tables that are not prices, such as decisions and corporate actions."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import polars as pl

from schemas.errors import VolmillError
from schemas.settings.file_format import FileFormat
from sources.files.formats.containers import disk_file, grids_of, read_errors
from sources.files.formats.grid import Row
from sources.files.layout.column_names import normalise, roles_of
from sources.files.layout.header import header_at
from sources.files.values.date_spellings import looks_like_date


def read_cells(path: Path, file_format: FileFormat | None = None) -> pl.DataFrame:
    """Stripped text columns, named by their header in lower_snake_case, and `line`.

    Empty cells are null. A row may leave out its last cells; one with too many is refused.
    """
    with read_errors(str(path)):
        grids = grids_of(disk_file(path, path.parent), file_format or FileFormat())
        if not grids or not grids[0].head:
            raise VolmillError(f"{path.name}: it is empty.")
        grid = grids[0]
        index = _header_index(grid.head)
        header = header_at(grid.head, index, index + 1)
        shape = replace(header.shape, counts=range(max(header.shape.counts) + 2))
        chunks = list(grid.chunks(shape, frozenset()))
    places: dict[str, int] = {}
    for place, name in enumerate(map(normalise, header.names)):
        if name and name != "line":
            places.setdefault(name, place)
    frames = [pl.DataFrame(schema={"line": pl.Int64} | dict.fromkeys(places, pl.String))]
    for chunk in chunks:
        comment = chunk.columns[0].cast(pl.String).str.starts_with("#").fill_null(False)
        if chunk.ragged is not None and (ragged := chunk.ragged & ~comment).any():
            raise VolmillError(
                f"{path.name}, line {chunk.lines.filter(ragged)[0]}: the row has more cells than "
                "the header, or an unclosed quote. Put text that holds a separator in quotes."
            )
        cells = {
            name: chunk.columns[place].cast(pl.String).str.strip_chars().replace("", None)
            for name, place in places.items()
        }
        frames.append(pl.DataFrame({"line": chunk.lines, **cells}).filter(~comment))
    return pl.concat(frames).filter(pl.any_horizontal(False, pl.exclude("line").is_not_null()))


def _header_index(rows: list[Row]) -> int:
    """The first row that names a symbol or a date and is no title, else the first full one."""
    filled = [sum(map(bool, row.cells)) for row in rows]
    usual = Counter(filled).most_common(1)[0][0]
    for index, row in enumerate(rows):
        named = any(roles_of(cell).keys() & {"symbol", "date"} for cell in row.cells)
        if named and filled[index] >= max(2, usual) and not any(map(looks_like_date, row.cells)):
            return index
    return next(index for index, count in enumerate(filled) if count >= min(usual, max(filled)))
